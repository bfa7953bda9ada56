"""How a long job says where it is."""

from collections.abc import Iterable, Iterator


class Progress:
    """Reports nothing. The terminal's progress bar overrides these methods."""

    def stage(self, title: str, steps: int | None = None) -> None:
        """Begin a stage of `steps` steps, or of unknown length."""

    def advance(self) -> None:
        """Count one step of the current stage."""

    def counting[T](self, steps: Iterable[T]) -> Iterator[T]:
        """Pass some steps' results on, and count each."""
        for step in steps:
            self.advance()
            yield step
