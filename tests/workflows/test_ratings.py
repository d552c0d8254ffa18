from concurrent.futures import ThreadPoolExecutor

from faceage_gui.workflows.ratings import Rating, Stimulus, append_rating, read_ratings


def test_append_rating_keeps_all_rows_of_concurrent_raters(tmp_path):
    path = tmp_path / "ratings.csv"
    ratings = [Rating(rater, Stimulus("a.png", "pls", 20), age) for age in range(40) for rater in "ab"]
    with ThreadPoolExecutor(2) as executor:
        list(executor.map(lambda rating: append_rating(path, rating), ratings))
    assert set(read_ratings(path)) == set(ratings)
    assert list(tmp_path.iterdir()) == [path]
