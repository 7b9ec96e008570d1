import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from astropy.table import Table

from sgsep.catalog.block import Categories
from sgsep.catalog.formats import parquet_extension, source
from sgsep.catalog.reading import open_catalog
from sgsep.catalog.writing import write_extended, write_table
from sgsep.errors import CatalogError

ROWS = 1000
LAYOUTS = {
    "plain": {},
    "many groups": {"row_group_size": 37, "compression": "zstd"},
    "indexed": {"row_group_size": 400, "write_page_index": True, "write_page_checksum": True},
    "old": {"version": "1.0", "use_deprecated_int96_timestamps": True, "store_schema": False},
    "bare": {"write_statistics": False, "use_dictionary": False, "data_page_version": "2.0"},
}


@pytest.fixture
def table():
    rng, rows = np.random.default_rng(0), np.arange(ROWS)
    columns = {
        "id": rows + 2**62,
        "mag": pa.array(rng.normal(20, 1, ROWS).astype("f4"), mask=rows % 9 == 0),
        "name": pa.array([f"é{row % 7}" for row in rows]).dictionary_encode(),
        "seen": pa.array(rows * 10**6, pa.timestamp("us")),
        "curve": [[{"mjd": 1.0 * row, "ok": True}] * (row % 3) for row in rows],
    }
    made = pa.table(columns | {f"flag_{k}": rows % (k + 2) == 0 for k in range(20)})
    return made.cast(made.schema.set(0, made.schema[0].with_nullable(False)))


def doubled(block):
    rows = block.start + np.arange(len(block), dtype=np.int32)
    return {"sg_twice": 2 * block.numbers("mag"), "sg_class": Categories(rows % 2, ("a", "odd"))}


def extend(folder, compute=doubled, **options):
    catalog = open_catalog(folder / "in.parquet")
    write_extended(catalog, folder / "out.parquet", compute, needs=["mag"], **options)
    return pq.read_table(folder / "out.parquet", page_checksum_verification=True)


def was_copied(folder):
    original = (folder / "in.parquet").read_bytes()
    footer = pq.read_metadata(folder / "in.parquet").serialized_size
    return (folder / "out.parquet").read_bytes().startswith(original[: -footer - 8])


@pytest.mark.parametrize("block_bytes", [600, 1 << 20])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_input_is_copied_and_gains_its_columns(
    tmp_path, monkeypatch, table, layout, block_bytes
):
    monkeypatch.setattr(source, "BLOCK_BYTES", block_bytes)
    pq.write_table(table, tmp_path / "in.parquet", **LAYOUTS[layout])
    out = extend(tmp_path, header={"SG_MODEL": "abc"})
    assert was_copied(tmp_path)
    assert out.select(table.column_names).equals(pq.read_table(tmp_path / "in.parquet"))
    np.testing.assert_array_equal(out["sg_twice"], 2 * table["mag"].to_numpy())
    assert out["sg_class"].to_pylist() == ["a", "odd"] * (ROWS // 2)
    assert out.schema.metadata[b"SG_MODEL"] == b"abc"

    before, after = (pq.read_metadata(tmp_path / f"{name}.parquet") for name in ("in", "out"))
    for old, new in zip(before.to_dict()["row_groups"], after.to_dict()["row_groups"], strict=True):
        assert new["columns"][:-2] == old["columns"]
        assert new["columns"][-1]["statistics"]["max"] in ("a", "odd")
        sizes = (column["total_uncompressed_size"] for column in new["columns"])
        assert new["total_byte_size"] == sum(sizes)


@pytest.mark.parametrize("sizes", [[], [0], [0, 600, 0, 400, 0]])
def test_empty_row_groups(tmp_path, table, sizes):
    with pq.ParquetWriter(tmp_path / "in.parquet", table.schema) as writer:
        for start, size in zip(np.cumsum([0, *sizes]), sizes, strict=False):
            writer.write_table(table.slice(start, size))
    out = extend(tmp_path)
    assert out.column_names == [*table.column_names, "sg_twice", "sg_class"]
    assert out["id"].to_pylist() == table["id"].to_pylist()[: sum(sizes)]


def test_units_are_kept(tmp_path):
    write_table(Table({"mag": [1.0, 2.0]}, units={"mag": "mag"}), tmp_path / "in.parquet")
    extend(tmp_path)
    read = Table.read(tmp_path / "out.parquet", include_names=["mag", "sg_twice"])
    assert was_copied(tmp_path)
    assert (read["mag"].unit, list(read["sg_twice"])) == ("mag", [2, 4])


def test_a_column_that_is_left_out_or_replaced_leaves_no_bytes(tmp_path):
    secret = pa.table({"mag": [1.0], "note": ["private"], "sg_class": ["outdated"]})
    pq.write_table(secret, tmp_path / "in.parquet", compression="none")
    extend(tmp_path)
    assert b"outdated" not in (tmp_path / "out.parquet").read_bytes()
    pq.write_table(secret.drop_columns("sg_class"), tmp_path / "in.parquet", compression="none")
    extend(tmp_path, keep=["mag"], overwrite=True)
    assert b"private" not in (tmp_path / "out.parquet").read_bytes()


def test_a_group_too_long_to_hold_is_written_anew(tmp_path, monkeypatch, table):
    monkeypatch.setattr(parquet_extension, "_MOST_ROWS_TO_A_GROUP", ROWS - 1)
    pq.write_table(table, tmp_path / "in.parquet", compression="zstd")
    assert extend(tmp_path)["id"].equals(table["id"])
    assert not was_copied(tmp_path)


@pytest.mark.parametrize("index", [pd.RangeIndex(5, 8, name="id"), pd.Index([7, 5, 6], name="id")])
def test_pandas_finds_its_index(tmp_path, index):
    pd.DataFrame({"mag": [1.0, 2.0, 3.0]}, index).to_parquet(tmp_path / "in.parquet")
    extend(tmp_path)
    frame = pd.read_parquet(tmp_path / "out.parquet")
    assert frame.sg_twice.to_dict() == dict(zip(index, [2, 4, 6], strict=True))


def test_sparks_list_of_the_columns_is_not_carried_over(tmp_path):
    notes = {"org.apache.spark.sql.parquet.row.metadata": "{}", "survey": "ours"}
    pq.write_table(pa.table({"mag": [1.0]}, metadata=notes), tmp_path / "in.parquet")
    assert extend(tmp_path).schema.metadata == {b"survey": b"ours"}


def test_an_input_that_changes_meanwhile_gives_no_output(tmp_path, table):
    pq.write_table(table, tmp_path / "in.parquet")

    def meddle(block):
        if len(block):
            pq.write_table(table[:10], tmp_path / "in.parquet")
        return doubled(block)

    with pytest.raises(CatalogError, match="has changed"):
        extend(tmp_path, meddle)
    assert [path.name for path in tmp_path.iterdir()] == ["in.parquet"]
