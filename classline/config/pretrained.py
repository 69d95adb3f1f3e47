"""The frozen, pretrained networks that turn a photo or a text into features."""

from typing import Annotated, Literal

from pydantic import Field

from classline.config.section import Section

# For English, and for about 50 languages.
Encoder = Literal["e5-small-v2", "multilingual-minilm"]


class Backbone(Section):
    name: Literal["dinov2-small"] = "dinov2-small"
    # Photos are stretched to a square with this side. The time grows with its area.
    side: Annotated[int, Field(ge=28, le=518, multiple_of=14)] = 168
