"""What came of one attempt to send to one recipient."""

from enum import Enum, auto


class Outcome(Enum):
    SENT = auto()
    PART_SENT = auto()  # and the message has more parts
    UNCONFIRMED = auto()  # the server has the whole mail, but did not say so in time
    REFUSED = auto()  # another message may yet get through
    UNREACHABLE = auto()  # no other message would

    @property
    def delivered(self) -> bool:
        return self in (Outcome.SENT, Outcome.UNCONFIRMED)
