import pytest

from scarline.tables import read_text_table


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ('a,b\n"4,628,500",1\n950,2', [4_628_500, 950]),
        ('a,b\n"412,500","4,628,500"\n950,2', [412_500, 950]),
        ("a;b\n412,500;4,628,500\n950;2", [412_500, 950]),
        ('a,b\n"1,200",3.25\n950,2', [1200, 950]),
        ("a;b\n1,200;3.25\n950;2", [1200, 950]),
        ("a;b\n1,200;3,25\n950;2", [1.2, 950]),
        ('a,b\n"38,123","-2,5"\n40,2', [38.123, 40]),
        ('a,b\n"0,123",2.5\n1,2', [0.123, 1]),
    ],
)
def test_the_whole_table_tells_thousands_from_decimals(rows, expected, tmp_path):
    (tmp_path / "t.csv").write_text(rows + "\n")
    table = read_text_table(tmp_path / "t.csv", lambda names: "a" in names)
    assert table.numbers("a").tolist() == expected
