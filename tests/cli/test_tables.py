"""Tables in a terminal."""

from biasline.cli.output import print_table


def test_a_table_that_is_too_wide_breaks_no_number_or_word(capsys):
    header = ["word", *["standardised likelihood"] * 20]
    print_table("Bias", header, [["receptionist", *["−0.0005848"] * 20]])
    printed = capsys.readouterr().out
    assert [printed.count(part) for part in ("standardised", "−0.0005848")] == [20, 20]
