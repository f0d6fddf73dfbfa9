"""The names of other people's problems, and the suites that they make."""

_HPOLIB = "naval_propulsion parkinsons_telemonitoring protein_structure slice_localization"
_HPOBENCH = "australian blood_transfusion car credit_g kc1 phoneme segment vehicle"

_COLLECTIONS = {
    "hpolib": _HPOLIB.split(),
    "hpobench": _HPOBENCH.split(),
    "nasbench201": ["cifar10", "cifar100", "imagenet"],
}
TABLES = {name: collection for collection, names in _COLLECTIONS.items() for name in names}
BBOB = {f"bbob-f{function}": function for function in range(1, 25)}
LIMITED_TABLES = [
    f"{name}-{limit}" for name in _COLLECTIONS["nasbench201"] for limit in ("latency", "size")
]
SUITES = {
    "bbob": list(BBOB),
    "tables": list(TABLES),
    **_COLLECTIONS,
    "constrained": ["gardner", "welded-beam", *LIMITED_TABLES],
}
