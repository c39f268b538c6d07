"""Ranges whose names differ only in a counter share a row."""

from scripted import in_range, kernel, record


def steps(numbers, ns=1000):
    layers = [in_range(f"layer_{layer}", [kernel("k", ns)]) for layer in range(2)]
    return [in_range(f"step_{number}", layers) for number in numbers]


def rows(kerntap, *flags):
    ranges = kerntap.json("report", "trace", "--by", "range", *flags)["ranges"]
    return [(row["range"], row["calls"], row["launches"]) for row in ranges]


def test_the_report_groups_steps_while_log_and_filters_keep_the_real_names(kerntap):
    record(kerntap, steps(range(3)), steps(range(3)))
    grouped = [("step_*", 6, 12), ("step_*/layer_0", 6, 6), ("step_*/layer_1", 6, 6)]
    assert rows(kerntap) == rows(kerntap, "--range", "step_*") == grouped
    assert "A * stands for a counter." in kerntap("report", "trace", "--by", "range").stdout
    assert kerntap.log()[2]["range"] == "step_1/layer_0"
    assert rows(kerntap, "--range", "step_1")[0] == ("step_1", 2, 4)
    assert rows(kerntap, "--range", "layer_1") == [("step_*", 0, 6), grouped[2]]


def test_a_range_is_selected_with_or_without_its_ids(kerntap):
    names = [f"XlaModule:#hlo_module=f,program_id={number}#" for number in (3, 70)]
    record(kerntap, [in_range(name, [kernel("k", 1000)]) for name in names])
    shown = "XlaModule:#hlo_module=f#"
    assert rows(kerntap) == rows(kerntap, "--range", shown) == [(shown, 2, 2)]
    assert rows(kerntap, "--range", names[1]) == [(shown, 1, 1)]


def test_diff_groups_both_traces_alike(kerntap):
    record(kerntap, steps([7], 4000), trace="before")
    record(kerntap, steps(range(4), 2000), trace="after")
    for flags in (), ("--name", "k"):
        ranges = kerntap.json("diff", "before", "after", *flags)["ranges"]
        assert {row["range"]: row["kernel_time"]["ratio"] for row in ranges} == {
            "step_*": 2,
            "step_*/layer_0": 2,
            "step_*/layer_1": 2,
        }


def test_people_do_not_see_the_brief_and_empty_ranges_of_a_long_table(kerntap):
    empty = [in_range(f"pass{number}", []) for number in range(2000) if number % 4 == 0]
    record(kerntap, [in_range("compile", empty), in_range("run", [kernel("k", 1000)])])
    assert len(rows(kerntap)) == 502
    text = kerntap("report", "trace", "--by", "range").stdout
    assert text.count("pass") <= 100 and "  run\n" in text and "--format csv` lists them" in text
