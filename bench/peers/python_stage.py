"""Sets up and checks the cases that time Freshet's Python module. docs/benchmarks.md has the method."""

from functools import partial

from stage import Contest, Order, Sample, Stage, new_folder, serve

READERS = ("arrow", "duckdb", "polars")


def load_contest(stage: Stage, order: Order) -> Contest:
    def from_python() -> Sample:
        with new_folder(order.output) as place:
            arguments = order.dataset, place / "table", place / "state"
            sample = stage.run(*stage.script("python_load.py"), order.program, *arguments)
            sample.figures = [("whole process", sample.seconds, "s")]
            return sample.as_reported().checked(order.dataset, place / "table")

    def by_command() -> Sample:
        with new_folder(order.output) as place:
            return stage.run(*order.command("load", order.dataset, place)).checked(order.dataset, place / "table")

    return Contest(from_python, variants={"freshet load": by_command})


def read_contest(stage: Stage, order: Order) -> Contest:
    def read(system: str) -> Sample:
        return stage.run_adapter("python_read.py", order.program, system, order.dataset, order.scratch)

    return Contest(partial(read, "freshet"), peers={peer: partial(read, peer) for peer in READERS})


def prepare(stage: Stage, order: Order) -> Contest:
    return load_contest(stage, order) if order.work == "load" else read_contest(stage, order)


if __name__ == "__main__":
    serve(prepare)
