import pytest

from tfrec_denoise.data import DataConfig, load_log, read_titles
from tfrec_denoise.errors import InputError

ROW = [("1", "2", 1_700_000_000)]


def test_a_headerless_file_shows_its_columns_and_takes_positions(save, triples):
    path = save("1,2,video,1700000000\n1,3,book,1700000005\n")
    with pytest.raises(InputError, match=r"(?s)no header.*2  'video', 'book'.*--user-col.*--item-col"):
        load_log(path)
    log = load_log(path, user_col="0", item_col=1, time_col="3")
    assert triples(log) == [*ROW, ("1", "3", 1_700_000_005)]


def test_a_headerless_table_with_spaces_is_not_taken_for_sequences(save):
    for text in ("1 5 3 1700000000\n2 6 4 1700000001\n", "1,Up,3\n2,Toy Story,4\n3,A Bug's Long Life,5\n"):
        with pytest.raises(InputError, match="--user-col"):
            load_log(save(text))


def test_two_columns_that_fit_need_a_choice(save, triples):
    path = save("user,sku,Product ID,time\n1,9,2,1700000000\n")
    with pytest.raises(InputError, match=r"(?s)columns sku and Product ID each fit the item.*--item-col"):
        load_log(path)
    assert triples(load_log(path, item_col="product_id")) == ROW


def test_a_session_is_the_user_only_where_there_is_no_user(save, triples):
    assert triples(load_log(save("session_id,user_id,item,ts\n9,1,2,1700000000\n"))) == ROW
    assert triples(load_log(save("session_id,item,ts\n1,2,1700000000\n"))) == ROW


@pytest.mark.parametrize("flags", [("wer", "was", "wann"), ("0", "1", "2")])
def test_an_unknown_header_is_not_data(flags, save, triples):
    options = dict(zip(["user_col", "item_col", "time_col"], flags, strict=True))
    assert triples(load_log(save("Wer;Was;Wann\n1;2;1700000000\n"), **options)) == ROW


def test_a_name_wins_over_a_position(save, triples):
    assert triples(load_log(save("2,user,other,time\n2,1,9,1700000000\n"), item_col="2")) == ROW


def test_times_under_an_unknown_name_are_not_ignored(save, triples):
    path = save("user,item,seen\n1,2,2023-11-14 22:13:20\n")
    with pytest.raises(InputError, match="seems to hold times"):
        load_log(path)
    assert triples(load_log(path, time_col="seen")) == ROW
    assert triples(load_log(path, time_col="none")) == [("1", "2", None)]


def test_a_date_and_a_time_of_day_are_joined(save, triples):
    assert triples(load_log(save("User,Item,Date,Time\n1,2,14/11/2023,10:13:20 PM\n"))) == ROW


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"user_col": "who"}, "no column 'who'"),
        ({"user_col": "7"}, "no column '7'"),
        ({"user_col": "user", "item_col": "0"}, "two purposes"),
        ({"min_rating": 3}, "--rating-col"),
        ({"encoding": "klingon"}, "encoding's name"),
        ({"separator": ""}, "separator"),
        ({"user_column": "0"}, "Did you mean 'user_col'"),
    ],
)
def test_wrong_options(options, cause, save):
    with pytest.raises(InputError, match=cause):
        load_log(save("user,item\n1,2\n"), **options)


def test_options_may_be_the_command_lines_text():
    typed = DataConfig(event_types="view,buy", min_rating="3.5", min_user_events="2", separator="tab")
    assert typed == DataConfig(event_types=["view", "buy"], min_rating=3.5, min_user_events=2, separator="\t")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("items.csv", 'title,price,Product ID\n"""Léon"", a film",3,7\n'),
        ("items.tsv", 'Catalogue\nid\tname\n7.0\t"""Léon"", a film"\n'),
        ("u.item", '7|"Léon", a film|01-Jan-1995||0|1\n'.encode("latin-1")),
        ("movies.dat", '7::"Léon", a film::Drama|Crime\n'.encode("latin-1")),
    ],
)
def test_titles(name, content, save):
    assert read_titles(save(content, name)) == {"7": '"Léon", a film'}


def test_titles_need_a_title_column(save):
    with pytest.raises(InputError, match="one named title"):
        read_titles(save("item_id,price\n7,3\n"))
