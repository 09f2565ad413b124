import numpy as np
import polars as pl

from tests.test_guides import follow


def test_the_guide_runs(log, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log.select(
        CustomerID=pl.when(pl.col("user") > 0).then(pl.col("user") + 12_000.0),
        StockCode=pl.format("{}A", "item"),
        Description=pl.format("Product {}", "item"),
        Quantity=1,
        InvoiceDate=pl.from_epoch("timestamp"),
        Country=pl.Series(["Germany", "France", "Spain"]).gather(log["user"] % 3),
    ).write_csv("orders.csv")
    spend = {"CustomerID": 12_000 + np.arange(200), "spend": np.arange(200) % 17}
    pl.DataFrame(spend).write_csv("crm.csv")

    names = follow("analyst")

    assert 0 < len(names["narrow"]) <= 21
    assert (len(names["found"].cohorts), len(names["found"].windows)) == (3, 4)
    assert names["spending"].outcomes["outcome"].to_list() == ["spend"] * 2
    assert len(pl.read_csv("customers.csv")) == 199
