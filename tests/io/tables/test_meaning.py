"""What a column means: one that could change the result is used or asked about."""

import logging
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
import pytrec_eval

import recsys as rs
from recsys.io.loading.events import (
    EVENT_COLUMNS,
    load_histories,
    load_history,
    load_with_subtopics,
)
from recsys.io.loading.options import EventOptions
from recsys.io.loading.ranked import load_candidates, load_ranked
from recsys.io.loading.shown import load_shown
from recsys.io.tables.columns import Column
from recsys.io.tables.read import read_table
from tests.helpers import as_dict, events, ranked, space_of

ABC = events({"q": "abc"})
DAYS = ["2024-01-03", "2024-01-02", "2024-01-01"]


@pytest.fixture
def file(tmp_path):
    def written(text, name="data.txt"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return written


def table(**columns):
    return ABC.hstack(pl.DataFrame(columns))


def liked(source, **options):
    return "".join(map(str, load_history(source, EventOptions(**options)).to_frame()["item"]))


def subtopics(source):
    return load_with_subtopics([None, source], EventOptions())[1]


def order(source, load=load_candidates, **options):
    return "".join(load(source, EventOptions(**options)).to_frame()["item"])


@pytest.mark.parametrize(
    "header", ["label", "label:float", "clicked", "is_click", "wasPurchased", "score", "y", "rel"]
)
@pytest.mark.parametrize("values", [[0, 0, 1], [-1.0, -1.0, 1.0]])
def test_a_no_is_not_a_like(header, values):
    truth = table(**{header: values})
    assert liked(truth) == "c"
    assert rs.evaluate({"ours": ranked({"q": "ab"})}, truth=truth, k=2)["ours"]["ndcg"] == 0


@pytest.mark.parametrize(
    "values", [[False, False, True], ["no", "N", "Yes"], [None, 0, 1], ["skip", "dislike", "like"]]
)
def test_answers_in_words_and_gaps(values):
    assert liked(table(label=values)) == "c"


def test_a_flag_that_says_no_when_set():
    assert liked(table(is_returned=[True, None, False])) == "bc"


def test_noes_that_come_after_many_yeses():
    scores = np.r_[np.ones(12_000), np.zeros(5)]
    truth = pl.DataFrame({"user": 1, "item": np.arange(len(scores)), "score": scores})
    assert len(load_history(truth, EventOptions()).items) == 12_000


def test_lists_scored_0_and_1_as_truth():
    assert liked(rs.ItemLists.from_frame(table(score=[0, 0, 1]))) == "c"


def test_lists_that_were_written_out_are_still_a_history():
    assert liked(table(rank=[1, 2, 3], score=[1.0, 5.0, 2.0])) == "abc"


@pytest.mark.parametrize("rating", ["user_rating", "MyScore", "review_stars", "score"])
@pytest.mark.parametrize(
    "time",
    [
        {"watched_at": DAYS},
        {"day": DAYS},
        {"viewedAt": [45003, 45002, 45001]},
        {"playTime": [17e11 + 2, 17e11 + 1, 17e11]},
    ],
)
def test_feedback_and_time_under_other_names(rating, time):
    assert liked(table(**{rating: [5, 1, 4]}, **time)) == "ca"


def test_a_duration_is_not_the_time_when_a_date_is_there():
    assert liked(table(time=[1, 2, 3], watched_at=DAYS)) == "cba"


def test_counts_under_another_name():
    assert liked(table(order_quantity=[1, -1, 2])) == "ac"


@pytest.mark.parametrize("header", ["event_type", "action", "type", "behaviorType", "what"])
@pytest.mark.parametrize(
    "no", ["remove_from_cart", "Refunded", "dislike", "impression", "view_item_list", "unlike"]
)
def test_removals_dislikes_and_impressions_are_not_likes(header, no):
    assert liked(table(**{header: ["view", no, "purchase"]})) == "ac"


def test_event_types_are_counted_and_weighted(caplog):
    rows = [
        *[("a", "view", None), ("a", "purchase", 2), ("b", "view", 0), ("c", "impression", None)],
        *[
            ("d", "purchase", 3),
            ("d", "refund", -3),
            ("e", "cart", 1),
            ("e", "remove_from_cart", 1),
        ],
        *[("f", "view", None), ("f", "view", None), ("f", "dislike", None)],
    ]
    frame = pl.DataFrame(rows, ["item", "event_type", "quantity"], orient="row")
    with caplog.at_level(logging.INFO, "recsys"):
        lists = rs.ItemLists.from_frame(frame.with_columns(user=1), event_weight={"Purchase": 5})
    assert lists.to_frame("weight")["item", "weight"].rows() == [("a", 11), ("b", 1)]
    assert as_dict(lists.disliked) == {1: ["d", "e", "f"]}
    for report in ("4 view (weight 1)", "2 purchase (weight 5)", "1 dropped for no interaction"):
        assert report in caplog.text


def test_a_weight_for_a_type_that_is_not_there_is_pointed_out(caplog):
    liked(table(event_type=["view"] * 3), event_weight={"veiw": 2})
    assert "'veiw', but no event has that type" in caplog.text


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"quantity": [None, 2, None]}, "abc"),
        ({"rating": [None, 1, 5]}, "ac"),
        ({"timestamp": [DAYS[0], None, DAYS[1]]}, "bca"),
    ],
)
def test_an_empty_optional_cell_keeps_its_row(columns, expected, caplog):
    assert liked(table(**columns)) == expected
    assert "rows with no" in caplog.text


def test_a_later_event_without_a_rating_keeps_the_rating():
    assert liked(events({"u": "aab"}).with_columns(rating=pl.Series([1, None, 5]))) == "b"


@pytest.mark.parametrize("unrated", [0, -1])
def test_a_crowd_at_zero_may_not_have_rated(unrated):
    frame = events({"u": "abcdefghij"}).with_columns(
        rating=pl.Series([unrated] * 6 + [3, 7, 8, 10])
    )
    with pytest.raises(rs.InputError, match=r"60% .*not rated"):
        liked(frame)
    assert liked(frame, unrated=unrated) == "abcdefhij"
    assert liked(frame, min_rating=7) == "hij"


def test_zero_as_one_rating_among_others():
    frame = pl.DataFrame({"user": 1, "item": range(60), "rating": np.arange(60) % 6})
    assert len(rs.ItemLists.from_frame(frame).items) == 20


@pytest.mark.parametrize("nobody", ["NA", "null", "-1", "guest", "Anonymous", -1, 0])
def test_a_placeholder_is_no_user(nobody, caplog):
    users = [nobody] * 70 + [type(nobody)(1 + at // 2) for at in range(30)]
    frame = pl.DataFrame({"user": users, "item": range(100)})
    assert len(rs.ItemLists.from_frame(frame).items) == 30
    assert "70 dropped for no user" in caplog.text
    assert len(rs.ItemLists.from_frame(frame, keep_ids=True).items) == 100


def test_a_placeholder_is_no_item():
    assert liked(pl.DataFrame({"user": range(9), "item": ["(not set)"] * 7 + ["a", "b"]})) == "ab"


def test_a_user_may_be_called_na():
    frame = events({"NA": "abcdefgh", "null": "abcdef", "ann": "abcde", "0": "abcdefghijkl"})
    assert len(rs.ItemLists.from_frame(frame)) == 4


@pytest.mark.parametrize(
    "text",
    [
        "q 0 a 1\nq 0 c 3\n",
        "qid,docno,relevance\nq,a,1\nq,c,3\n",
        "query-id\tcorpus-id\tscore\nq\ta\t1\nq\tc\t3\n",
    ],
)
def test_grades_are_kept(file, text):
    slates = {"ours": ranked({"q": "ac"})}
    assert rs.evaluate(slates, truth=file(text), k=2)["ours"]["ndcg"] == pytest.approx(
        0.797, abs=1e-3
    )
    assert liked(file(text), min_rating=2) == "c"


def test_a_threshold_for_ratings_leaves_yes_and_no_alone():
    assert liked(table(clicked=[1, 0, 1]), min_rating=4) == "ac"


@pytest.mark.parametrize("second", ["Q0", "0"])
def test_trec_files_give_what_trec_eval_gives(file, second):
    rng = np.random.default_rng(0)
    run = {str(q): {str(d): float(rng.integers(4)) for d in range(95, 107)} for q in range(8)}
    qrels = {
        str(q): {str(d): int(rng.integers(4)) * (q > 0) for d in range(98, 110)} for q in range(8)
    }
    lines = [f"{q} {second} {d} 0 {score} bm25\n" for q in run for d, score in run[q].items()]
    judged = [f"{q} 0 {d} {grade}\n" for q in qrels for d, grade in qrels[q].items()]
    found = rs.evaluate({"ours": file("".join(lines), "run")}, truth=file("".join(judged)), k=5)
    theirs = pytrec_eval.RelevanceEvaluator(qrels, {"ndcg_cut.5"}).evaluate(run)
    assert found["ours"]["ndcg"] == pytest.approx(
        np.mean([q["ndcg_cut_5"] for q in theirs.values()])
    )


def test_subtopic_qrels_with_numeric_ids(file):
    qrels = file("1 1 7 1\n1 2 7 2\n1 2 8 1\n1 3 9 0\n")
    (_, truth) = load_histories([None, qrels], EventOptions())
    assert as_dict(truth) == {"1": ["7", "8"]}
    assert truth.columns["grade"].tolist() == [2, 1]
    expected = [("1", "7", "1"), ("1", "7", "2"), ("1", "8", "2")]
    assert subtopics(qrels).rows() == expected
    assert subtopics(file("1 0 7 1\n")) is None
    assert subtopics(ABC) is None
    assert len(subtopics(table(subtopic=[1, 1, None]))) == 2


@pytest.mark.parametrize("load", [load_candidates, load_ranked])
def test_a_third_column_with_no_header(file, load):
    assert order(file("q a 1\nq b 2\nq c 3\n"), load) == "abc"
    assert order(file("q c 3\nq b 2\nq a 1\n"), load, rank_column=3) == "abc"
    assert order(file("q b 0.3\nq a 0.9\nq c 0.1\n"), load) == "abc"
    for doubtful in ("q b 2\nq a 1\nq c 3\n", "q a 0.1\nq b 0.35\nq c 0.8\n"):
        with pytest.raises(rs.InputError, match="--rank-column 3"):
            order(file(doubtful), load)


def test_positions_for_the_events_leave_the_candidates_alone(file):
    assert order(file("q b 0.3\nq a 0.9\nq c 0.1\n"), timestamp_column=3) == "abc"


@pytest.mark.parametrize("rows", [[0, 1, 2], [2, 0, 1]])
def test_lower_is_better(rows):
    frame, method = table(distance=[0.1, 0.35, 0.8])[rows], rs.MMR(diversity=0)
    for read in (order, rs.ItemLists.from_frame):
        with pytest.raises(rs.InputError, match="--distance-column distance"):
            read(frame)
    assert order(frame, distance_column="distance") == "abc"
    distances = [[*frame["distance"], 3.4e38]]
    pool = rs.ItemLists.from_arrays([[*rows, -1]], distances=distances, ids=list("abc"))
    assert as_dict(method.rerank(pool, space_of("abc"), k=2)) == {0: ["a", "b"]}


def test_a_distance_beside_a_score_is_only_a_fact():
    assert order(table(score=[1, 2, 3], distance=[1, 2, 3])) == "cba"


def test_distances_given_as_scores_are_pointed_out(caplog):
    rs.ItemLists.from_arrays([range(5)], [range(5)])
    assert "distances=" in caplog.text


def test_rank_and_score_disagree():
    opposed, reranked = (table(rank=[1, 2, 3], score=s) for s in ([0.1, 0.35, 0.8], [9, 1, 5]))
    for frame, load in (
        (opposed, load_ranked),
        (opposed, load_candidates),
        (reranked, load_candidates),
    ):
        with pytest.raises(rs.InputError, match="--rank-column none"):
            order(frame, load)
    assert order(reranked, load_ranked) == "abc"
    assert order(table(rank=[0, 0, 0], score=[1, 3, 2])) == "bca"


def test_row_order_does_not_stand_in_for_a_score():
    with pytest.raises(rs.InputError, match="--score-column affinity"):
        order(table(affinity=[0.1, 0.8, 0.3]))
    assert order(table(model_score=[0.1, 0.8, 0.3], price=[1, 2, 3])) == "bca"
    assert order(table(rec_rank=[3, 1, 2])) == "bca"
    assert order(table(shop_id=[3, 1, 2], note=list("xyz"), batch=[7, 7, 7])) == "abc"


def test_values_overrule_the_headerless_default(file):
    clicks = file("1,2018-01-03T01:58:34Z,214500296,0\n1,2018-01-02T01:58:34Z,214500297,0\n")
    with pytest.raises(rs.InputError, match=r"looks like times.*--item-column"):
        liked(clicks)
    assert liked(clicks, item_column=3) == "214500297214500296"
    behaviour = file("1,22,4756105,pv,1514944714\n1,33,4756106,buy,1514944710\n")
    with pytest.raises(rs.InputError, match=r"column 3 .* does not look like ratings"):
        liked(behaviour)
    assert liked(behaviour, rating_column="none") == "3322"


def test_every_read_says_which_column_took_which_role(file, caplog):
    with caplog.at_level(logging.INFO, "recsys"):
        liked(file("B00A4E167A,A2C624232CDD2,4.0,1503705600\n"))
    assert caplog.messages[0] == (
        "data.txt: user = column 1 (B00A4E167A), item = column 2 (A2C624232CDD2), "
        "rating = column 3 (4), timestamp = column 4 (2017-08-26 00:00:00)."
    )


def test_rows_are_not_taken_for_users_0_to_n():
    history = pl.DataFrame({"user": range(3000), "item": 0})
    items, space = np.tile([1, 2], (100, 1)), space_of(range(3))
    with pytest.raises(rs.InputError, match="users="):
        rs.MMR().rerank(rs.ItemLists.from_arrays(items), space, history=history)
    assert len(rs.MMR().rerank(rs.ItemLists.from_arrays(items), space, history=history[:90])) == 100


@pytest.mark.parametrize("above", [0, 11_000])
def test_ids_that_a_spreadsheet_rounded(file, above):
    with pytest.raises(rs.InputError, match=r"'4.00638E\+12' in 'sku' has lost digits"):
        liked(file("user,sku\n" + "1,12E45\n" * above + "1,4.00638E+12\n"))


@pytest.mark.parametrize("diversity", [0, 0.5])
def test_tiny_scores_do_not_tie(diversity):
    scores, method = np.array([[0.1, 0.9, 0.5, 0.7]]), rs.MMR(diversity=diversity)
    pools = [rs.ItemLists.from_arrays([range(4)], scores * unit) for unit in (1, 1e-50)]
    plain, tiny = (as_dict(method.rerank(pool, space_of(range(4)), k=3)) for pool in pools)
    assert plain == tiny


def test_a_wide_export_asks_nothing():
    rng, rows = np.random.default_rng(0), 600
    user, item = rng.integers(40, size=rows), rng.integers(60, size=rows)
    when = [datetime(2024, 1, 1) + timedelta(hours=int(h)) for h in rng.integers(5000, size=rows)]
    narrow = pl.DataFrame({"customer_id": user, "product_id": item, "created_at": when})

    def among(*values):
        return rng.choice(values, rows)

    extras = {
        **{
            name: rng.integers(10**6, size=rows) for name in ("id", "order_id", "session_id", "zip")
        },
        **{
            name: rng.random(rows) * 90 for name in ("price", "discount", "latitude", "fraud_score")
        },
        **{name: among(True, False) for name in ("is_mobile", "is_gift", "verified_purchase")},
        **dict.fromkeys(("updated_at", "signup_date", "shipped_at", "_loaded_at"), when[::-1]),
        "request_id": rng.permutation(rows),
        "label": among("Sony", "EMI"),
        "type": among("Movie", "TV"),
        "status": among("active", "new"),
        "customer_type": among("new", "returning"),
        "page_type": among("home", "search", "cart"),
        "event": among("Jazz night", "Marathon"),
        "content_rating": among("PG", "R"),
        "avg_rating": rng.random(rows) * 5,
        "rating_count": rng.integers(900, size=rows),
        "product_rating": item % 5,
        "view_count": item * 7,
        "stock_quantity": rng.integers(9, size=rows),
        "customer_score": user % 10,
        "tax_rate": among(0.0, 0.2),
        "position": rng.integers(10, size=rows),
        "watch_time": rng.integers(300, size=rows),
        "value": rng.random(rows) * 50,
        "tags": [["a", "b"]] * rows,
        "*": among(1, 2),
    }
    wide = narrow.hstack(pl.DataFrame(extras))
    for read in (lambda frame: load_history(frame, EventOptions()), rs.ItemLists.from_frame):
        assert read(wide).to_frame().equals(read(narrow).to_frame())
    scored = wide.drop("request_id", "session_id", "position").with_columns(score=rng.random(rows))
    plain = scored.select(*narrow.columns[:2], "score")
    assert as_dict(load_candidates(scored, EventOptions())) == as_dict(
        load_candidates(plain, EventOptions())
    )


@pytest.mark.parametrize(
    "header", ["hit", "y_true", "is_recommended", "click_bool", "ground_truth", "relevance_score"]
)
def test_a_no_under_other_names_in_a_wide_table(header):
    assert liked(table(**{header: [0, 0, 1]}, a=["x"] * 3, b=["x"] * 3, c=["x"] * 3)) == "c"


@pytest.mark.parametrize(
    ("header", "values", "flag"),
    [
        ("gekauft", [0, 0, 1], "--relevance-column gekauft for grades or yes and no, --rating"),
        ("valoracion", [1, 2, 5], "Give --rating-column valoracion"),
        ("clicked", ["nee", "nee", "wel"], "--event-column clicked"),
    ],
)
def test_a_lone_column_is_judged_by_its_values(header, values, flag):
    with pytest.raises(rs.InputError, match=flag):
        liked(table(**{header: values}, date=DAYS))


@pytest.mark.parametrize(
    ("header", "values"),
    [
        *((name, [0, 0, 1]) for name in ("is_mobile", "reordered", "is_sale", "shipped")),
        *(("dow", [1, 2, 5]), ("xyz", [1, 1, 1]), ("xyz", [1, 2, 40]), ("label", ["A", "A", "B"])),
    ],
)
def test_a_lone_column_that_is_no_feedback_asks_nothing(header, values, caplog):
    with caplog.at_level(logging.INFO, "recsys"):
        assert liked(table(**{header: values})) == "abc"
    assert caplog.messages[0].endswith(f"item = 'item' (a); not used: '{header}'.")


@pytest.mark.parametrize(
    ("header", "values"),
    [("l2_score", [0.3, 0.1, 0.2]), ("idx", [3, 1, 2]), ("time", [0.3, 0.1, 2])],
)
def test_a_header_does_not_hide_what_may_order_the_items(header, values):
    with pytest.raises(rs.InputError, match="may be what orders"):
        order(table(**{header: values}))
    assert order(table(idx=[1, 2, 3], row=[40, 1, 7], store_id=[3, 1, 2])) == "abc"


def test_slates_with_no_rows_are_not_scored(file):
    with pytest.raises(rs.InputError, match="have no rows"):
        rs.evaluate({"ours": file("user,item,score\n")}, truth=ABC)


@pytest.mark.parametrize("time", ["2024-01-31", "45322"])
def test_blank_rows_do_not_hide_when_an_item_was_shown(file, time):
    shown = load_shown(file(f"user,item,shown_at\nq,a,{time}\n\n,,\n\n"))
    assert shown["timestamp"].to_list() == [datetime(2024, 1, 31)]


def test_a_lone_column_that_was_asked_for_is_no_feedback():
    assert read_table(table(p=[0, 0, 1]), (*EVENT_COLUMNS, Column("p", "text"))).frame.width == 3


def test_an_unknown_column_of_the_items_or_among_many_asks_nothing():
    log = pl.select(user=pl.int_range(40) // 4, item=pl.int_range(40) % 4)
    assert len(liked(log.with_columns(xyz=pl.col("item") % 2))) == 40
    assert liked(table(xyz=[0, 0, 1], a=["x"] * 3, b=["x"] * 3)) == "abc"


def test_a_placeholder_among_many_integer_ids():
    assert len(liked(pl.DataFrame({"user": [*range(1, 31), *[-1] * 70], "item": 7}))) == 30


def test_subtopics_follow_the_least_grade(file):
    sources = [None, file("1 1 d 1\n1 2 d 2\n")]
    assert load_with_subtopics(sources, EventOptions(min_rating=2))[1].rows() == [("1", "d", "2")]
