"""The named systems and protocols that come with biofw."""

from pathlib import Path

from biofw_protocols import biofw_protocols, biofw_systems

NAMED_SYSTEMS = biofw_systems()
PROTOCOL_FILES = {
    name: it.settings for name, it in biofw_protocols().items() if isinstance(it.settings, Path)
}
