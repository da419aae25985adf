"""From a table's columns to features. What is fitted on one table encodes another in the same way."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gibcore.errors import GibError
from gibcore.graph.columns import COUNTED, Column, Kind, Values
from gibcore.graph.graph import Features
from gibcore.importer import limits
from gibcore.importer.read import cells
from gibcore.importer.report import quoted
from gibcore.importer.suggest.columns import tags_of

MOST_TERMS = {Kind.CATEGORY: 1000, Kind.TAGS: 1000, Kind.TEXT: 20_000}  # the commonest in a column
_FEW_TERMS = 50  # up to which even a single node's category is kept, and the features are dense
_SAMPLE = 100_000  # rows that settle a column's median
_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"  # Chinese and Japanese, where each character counts as a word
_VOWEL_SIGNS = r"\u0900-\u0963\u0966-\u0e7f"  # Indic scripts and Thai, in which \w leaves them out
_WORD = rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[{_VOWEL_SIGNS}]){{2,}}"
_DATE_PARTS = ("month", "day_of_week", "hour")


def fit(name: str, kind: Kind, values: Values) -> Column:
    """The column's encoding. It has no terms if no category or word tells nodes apart."""
    if kind in COUNTED:
        return _fit_terms(name, kind, _texts(values))
    column = Column.of_vectors(name, values.shape[1]) if kind == Kind.VECTOR else Column(name, kind)
    if kind == Kind.DATE:
        varied = [part for part in _DATE_PARTS if getattr(pd.Series(values).dt, part).nunique() > 1]
        column = Column(name, kind, ("", *varied))
    return Column(name, kind, column.terms, tuple(map(median, measures(column, values).T)))


def transform(columns: Sequence[Column], values: Mapping[str, Values]) -> Features:
    """A row for each node. A gap gets the fitted median, and an unseen category or word counts as none."""
    blocks = [_block(column, values[column.name]) for column in columns]
    sparse = sum(len(column.terms) for column in columns if column.kind in COUNTED) > _FEW_TERMS
    limits.check(
        "The table of features",
        "values",
        sum(block.size if sparse else np.prod(block.shape) for block in blocks),
    )
    if sparse:
        return sp.hstack([sp.csr_array(block) for block in blocks], format="csr").sorted_indices()
    return np.hstack([block.toarray() if isinstance(block, sp.csr_array) else block for block in blocks])


def median(values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    # Halved, so that the mean of two huge values does not overflow.
    return (
        float(np.median(known[:: len(known) // _SAMPLE + 1].astype(np.float64) / 2) * 2)
        if len(known)
        else 0.0
    )


def measures(column: Column, values: Values) -> np.ndarray:
    """(N, terms) with NaN in the gaps. A date counts its days since 1970."""
    if isinstance(values, np.ndarray) or column.kind == Kind.VECTOR:
        if values.shape[1:] != (len(column.terms),):
            raise _unlike(column, f"lists of {len(column.terms)} numbers")
        return np.asarray(values)
    if values.isna().all():
        return np.full((len(values), len(column.terms)), np.nan)
    if (values.dtype.kind == "M") != (column.kind == Kind.DATE):
        raise _unlike(column, f"{column.kind}s")
    if column.kind == Kind.DATE:
        days = (values - pd.Timestamp(0).as_unit("s")) / pd.Timedelta(days=1).as_unit("s")
        return np.column_stack([getattr(values.dt, part) if part else days for part in column.terms])
    if values.dtype.kind in "biuf":
        return values.to_numpy(float, na_value=np.nan)[:, None]
    # Another table may have only “yes” where the original had both answers.
    texts = _texts(values)
    flags, numbers = cells.flags(texts), pd.to_numeric(texts, errors="coerce").to_numpy(float)
    if (bad := np.isnan(numbers) & (flags == cells.NOT_A_FLAG)).any():
        raise _unlike(column, f"{column.kind}s, and not {quoted(texts[bad].unique())}")
    return np.where(np.isnan(numbers), flags, numbers)[:, None]


def counts(column: Column, values: Values) -> sp.csr_array:
    """(N, terms) 1 where a node has a category, tag or word."""
    if isinstance(values, np.ndarray):
        raise _unlike(column, "no lists of numbers")
    codes, distinct = pd.factorize(_texts(values))
    return sp.csr_array(_vectorizer(column.kind, vocabulary=column.terms).transform(distinct))[codes]


def _block(column: Column, values: Values) -> Features:
    if column.kind not in COUNTED:
        found = measures(column, values)
        return np.where(np.isnan(found), column.fitted or list(map(median, found.T)), found)
    if column.kind != Kind.TEXT:
        return counts(column, values)
    from sklearn.preprocessing import normalize

    return sp.csr_array(normalize(counts(column, values) @ sp.diags_array(np.float32(column.fitted))))


def _fit_terms(name: str, kind: Kind, texts: pd.Series) -> Column:
    repeats = texts[texts != ""].value_counts()
    vectorizer = _vectorizer(kind)
    if not any(map(vectorizer.build_analyzer(), repeats.index)):
        return Column(name, kind, ())
    found = vectorizer.fit_transform(repeats.index).T.astype(np.int64) @ repeats.to_numpy()
    uses = pd.Series(found, vectorizer.get_feature_names_out())
    least = 1 if kind != Kind.TEXT and len(uses) <= _FEW_TERMS else 2
    # A lone mark such as x tells the marked nodes from the rest, but a word in every name does not.
    most = repeats.sum() if kind == Kind.TEXT else len(texts)
    uses = uses[(uses >= least) & (uses < most)].nlargest(MOST_TERMS[kind]).sort_index()
    idf = np.log((1 + repeats.sum()) / (1 + uses)) + 1
    return Column(name, kind, tuple(uses.index), tuple(idf) if kind == Kind.TEXT else ())


def _vectorizer(kind: Kind, **settings: Any) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer  # slow to import, and numbers do without

    if kind == Kind.TEXT:
        settings["token_pattern"] = _WORD
    else:
        settings["analyzer"] = tags_of if kind == Kind.TAGS else lambda cell: [cell] if cell else []
    return CountVectorizer(binary=True, dtype=np.float32, **settings)


def _texts(values: Values) -> pd.Series:
    codes, distinct = pd.factorize(pd.Series(values), use_na_sentinel=False)
    return pd.Series(cells.text(pd.Series(distinct, dtype=object)).array[codes])


def _unlike(column: Column, wanted: str) -> GibError:
    return GibError(f"Its column “{column.name}” must hold {wanted}, like the original graph's. Correct it.")
