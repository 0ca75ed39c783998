from dataclasses import dataclass
from typing import ClassVar

import biofw


@dataclass(frozen=True)
class Pixels:
    """The pixels themselves.

    An array of any shape becomes one flat vector.
    """

    cache: ClassVar[bool] = True

    def extract(self, image: biofw.Array) -> biofw.Array:
        return image.flatten()
