"""A worker's members, read one at a time, or many at once where their files are alike."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice

from ..formats.product import Plane, Product
from .ensemble import Ensemble
from .sites import Probe

Batch = Iterable[tuple[int, Plane]]  # members' numbers, with their values


def batches(
    ensemble: Ensemble, indices: Iterable[int], where: slice | Probe, check: Callable[[], None]
) -> Iterator[Batch]:
    """Use up each batch before taking the next."""
    queue = iter(indices)
    spans = [rows for rows, _, _ in where.reads] if isinstance(where, Probe) else [where]

    def taken(read: Callable[[slice], Plane]) -> Plane:
        if not isinstance(where, Probe):
            return read(where)
        gaps_as_zero = ensemble.reading.missing == "zero"
        return Plane(where.sample(lambda rows: read(rows).values, gaps_as_zero)[None])

    def single(index: int, product: Product) -> Batch:
        return [(index, taken(partial(ensemble.read, index, product, check=check)))]

    def twins(product: Product, numbers: list[int], left: set[int]) -> Batch:
        """Those of them that the product can vouch for, which are taken out of `left`."""
        assert product.read_twins
        files = [number for number in numbers if _is_one_file(ensemble, number)]
        planes = product.read_twins([ensemble.members[n].paths[0] for n in files], spans[0])
        return (vouched(n, plane, left) for n, plane in zip(files, planes, strict=True) if plane)

    def vouched(number: int, plane: Plane, left: set[int]) -> tuple[int, Plane]:
        left.remove(number)
        return number, taken(lambda rows: plane)

    for turn, (index, product) in enumerate(ensemble.products(queue), 1):
        yield single(index, product)
        offered = product.twins and len(spans) == 1 and _is_one_file(ensemble, index)
        # Only the ordinary read learns what an empty block looks like, so go back to it at times.
        for _ in range(turn if offered else 0):
            numbers = list(islice(queue, product.twins))
            yield twins(product, numbers, left := set(numbers))
            if left or not numbers:
                # In a generator expression, an error would keep the file open for another thread.
                for other in ensemble.products(sorted(left)):
                    yield single(*other)
                break


def _is_one_file(ensemble: Ensemble, index: int) -> bool:
    """With no VARIABLE to be checked against its name."""
    member = ensemble.members[index]
    wanted = ensemble.reading.variable if member.variable is None else member.variable
    return len(member.paths) == 1 and member.position is None and not wanted
