"""From files to fitted visits, and from visits to geometry and images."""
