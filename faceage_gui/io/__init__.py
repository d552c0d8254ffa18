"""Reading and writing files; other tools' conventions end here."""
