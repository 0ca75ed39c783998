from biofw.trials.groups import group_values


def test_numbers_come_by_size_then_words_naturally_then_the_empty_group():
    cells = ["cam10", "", "1.25", "Cam9", "-30", "nan", "1.5", "-5", "10"]
    groups = group_values(cells)
    assert groups.values == ["-30", "-5", "1.25", "1.5", "10", "Cam9", "cam10", "nan", "(empty)"]
    assert list(groups) == [cell or "(empty)" for cell in cells]


def test_case_and_outer_spaces_make_no_group_whatever_the_order_of_the_cells():
    cells = ["male", " Male ", "female", " ", "", "male"]
    assert group_values(cells).codes.tolist() == [1, 1, 0, 2, 2, 1]
    assert group_values(cells).values == group_values(cells[::-1]).values == ["female", "Male", "(empty)"]
