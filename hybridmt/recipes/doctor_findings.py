"""What `doctor` reports."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    subject: str
    state: Literal["ok", "absent", "fault"]  # only what is optional can be absent
    text: str
    remedy: str = ""

    @property
    def is_fault(self) -> bool:
        return self.state == "fault"
