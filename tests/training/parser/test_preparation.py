import re

from faceage_gui.training.parser.preparation import is_validation_photo, list_photos


def test_list_photos_has_only_open_sets_and_no_test_people(shared_data):
    names = list(list_photos(shared_data))
    open_sets = {"sfhq", "fairface", "congress", "london", "portraits"}
    assert {name.partition("/")[0] for name in names} == open_sets
    assert not [name for name in names if re.match(r"fairface/images/V[23]", name)]
    matches = [re.match(r"london/\w+/(\d+)|portraits/images/\w+_(\d+)", name) for name in names]
    remainders = {int(match[1] or match[2]) % 5 for match in matches if match}
    assert remainders and remainders.isdisjoint({1, 2})


def test_is_validation_photo_is_the_same_for_all_views_of_a_subject():
    front = [is_validation_photo(f"london/neutral_front/{number:03}_03.jpg") for number in range(100)]
    profile = [is_validation_photo(f"london/neutral_left_profile/{number:03}_01.jpg") for number in range(100)]
    assert front == profile
    assert 0 < sum(front) < 20
