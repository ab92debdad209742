import pandas as pd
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


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("orders.csv", "Name,Email,Created at,Lineitem name,Lineitem sku\n#9,1,2023-11-14 17:13:20 -0500,Hat,2\n"),
        ("userid-timestamp-artid-artname-traid-traname.tsv", '1\t2023-11-14T22:13:20Z\t7\tA Band\t2\t12" Mix\n'),
        ("yoochoose-clicks.dat", "1,2023-11-14T22:13:20.000Z,2,0\n"),
        ("mongo.json", '{"user": {"$oid": "1"}, "item": 2, "ts": {"$date": "2023-11-14T22:13:20Z"}}'),
    ],
)
def test_well_known_exports_need_no_flags(name, content, save, triples):
    assert triples(load_log(save(content, name))) == ROW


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


def rivals(**columns):
    """Four rows of one user, which hold the items a to d if they are read right."""
    return pd.DataFrame({"user": "u", "item": list("badc")} | columns)


MOMENTS = pd.to_datetime(["2024-03-01 23:30:05", "2024-03-01 09:00:10", "2024-03-02 10:00:15", "2024-03-02 08:00:20"])
DAYS = MOMENTS.strftime("%Y-%m-%d")


@pytest.mark.parametrize(
    "columns",
    [
        {"time": "", "date": MOMENTS},
        {"time": [MOMENTS[3], None, None, None], "created_at": MOMENTS},
        {"date": DAYS, "created_at": MOMENTS},
        {"date": DAYS, "seen": MOMENTS},
        {"date": (MOMENTS + pd.Timedelta(hours=9)).strftime("%Y%m%d"), "timestamp": MOMENTS},
        {"datetime": MOMENTS.floor("h"), "timestamp": MOMENTS.as_unit("ms").astype(int)},
        {"datetime": MOMENTS - pd.Timedelta(hours=5), "timestamp": MOMENTS.as_unit("s").astype(int)},
        {"time": [9, 80, 7, 60], "timestamp": MOMENTS},
        {"view_time": ["00:10", "03:00", "00:05", "01:00"], "timestamp": MOMENTS},
        {"date": DAYS, "step": [10, 2, 2, 1]},
        {"date": DAYS, "hour": [23, 9, 10, 8], "session": list("wxyz")},
        {"date": DAYS[0], "timeframe": [5, 0, 7, 1], "session": list("xxyy")},
        {"date": DAYS, "timeframe": ["1 000", "999", "2 000 000", "3 000"]},
        {"seq": [2, 1, 4, 3]},
        {
            "item": list("dcba"),
            "order_id": [7, 7, 9, 9],
            "order_number": [2, 2, 1, 1],
            "add_to_cart_order": [2, 1, 2, 1],
        },
        {"timestamp": MOMENTS, "step": [1, 2, 3, 4], "signup_date": "2020-01-01"},
    ],
    ids=lambda columns: ", ".join(columns),
)
def test_the_finest_full_column_of_times_wins(columns, histories):
    assert histories(load_log(rivals(**columns))) == {"u": "a b c d"}


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"watch_time": [9, 80, 7, 60]}, "length of time"),
        ({"time": [9, 80, 7, 60], "seen": MOMENTS}, "length of time"),
        ({"time": [9, 80, 7, 60], "date": DAYS}, "--order-col"),
        ({"order_date": MOMENTS, "invoice_date": MOMENTS[::-1]}, "each fit the time"),
        ({"customer": list("wxyz")}, "each fit the user"),
        ({"item": list("wxyz"), "product_id": list("aabb")}, "each fit the item"),
    ],
)
def test_what_stays_unclear_is_asked(columns, cause):
    with pytest.raises(InputError, match=cause):
        load_log(rivals(**columns))


@pytest.mark.parametrize(
    ("columns", "role", "name"),
    [
        ({"user": "", "customer_id": "c"}, "user", "customer_id"),
        ({"user": ["u", "NULL", "NULL", "NULL"], "session": "s"}, "user", "session"),
        ({"user": ["u", "u", "u", None], "anonymousId": "s"}, "user", "user"),
        ({"user_id": 7}, "user", "user_id"),
        ({"item": None, "sku": list("abcd")}, "item", "sku"),
        ({"item": "a", "sku": list("xxyy")}, "item", "sku"),
        ({"item": None, "sku": list("xxyy"), "product_id": [1, 1, 2, 2]}, "item", "product_id"),
        ({"item": None, "location_id": 1, "product_name": list("xxyy")}, "item", "product_name"),
    ],
)
def test_a_blank_or_coarser_id_column_loses(columns, role, name):
    assert load_log(rivals(**columns)).summary["columns"][role] == name


def test_columns_are_judged_on_all_parts_together(save, histories):
    save("user_id,session_id,item\n,1,a\n", "parts/1.csv")
    folder = save("Customer,session_id,item\nu,2,b\nu,3,c\n", "parts/2.csv").parent
    assert histories(load_log(folder)) == {"session_id:1": "a", "u": "b c"}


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
