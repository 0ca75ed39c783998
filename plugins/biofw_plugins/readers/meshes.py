"""A mesh's frontal view: its range image, or the picture that is registered with it."""

from functools import cache
from pathlib import Path

import numpy as np
from scipy import ndimage

from biofw import Array, Channel, InputError, read_file
from biofw_plugins.readers.mesh_files import find_beside, library_name, texture_names
from biofw_plugins.readers.mesh_obj import decode_obj
from biofw_plugins.readers.mesh_ply import decode_ply
from biofw_plugins.readers.pictures import Pictures
from biofw_plugins.readers.raster import rasterise


def render_mesh(data: bytes, path: Path, kind: str, channel: Channel) -> Array:
    """Depth with NaN holes, or (height, width, 3) colours."""
    with np.errstate(all="ignore"):
        mesh = decode_ply(data) if kind == "ply" else decode_obj(data)
    turn = [1, -1, -1] if channel.nearer == "smaller" else [1, 1, 1]  # a camera's own frame: y down, z away
    view = rasterise(mesh.vertices * turn, mesh.faces)
    if channel.kind == "range":
        return view.depth
    library, textures = texture_names(data, path, kind)

    @cache
    def texture(name: str) -> Array:
        if (file := find_beside(library, name)) is None:
            raise InputError(f"its texture {name!r} is missing")
        try:
            return Pictures().read(file, read_file(file)).grey()
        except InputError as error:
            raise InputError(f"its texture {name!r} cannot be read: {error}") from None

    picture, covered = np.zeros((*view.face.shape, 3)), view.face >= 0
    materials = mesh.materials[view.face]
    for material in np.unique(materials[covered]).tolist():
        pixels, name = covered & (materials == material), mesh.material_names[material]
        faces, weights = view.face[pixels], view.weights[pixels]
        if mesh.uv is not None and name in textures:
            picture[pixels] = _look_up(texture(textures[name]), _blend(mesh.uv[faces], weights))[:, None]
        elif mesh.vertex_colours is not None:
            picture[pixels] = _blend(mesh.vertex_colours[mesh.faces[faces]], weights)
        elif mesh.face_colours is not None:
            picture[pixels] = mesh.face_colours[faces]
        else:
            raise _colourless(data, path, kind)
    return _without_gaps(picture, covered)


def _blend(at_corners: Array, weights: Array) -> Array:
    blended: Array = np.einsum("pc,pcv->pv", weights, at_corners)
    return blended


def _look_up(texture: Array, uv: Array) -> Array:
    """Bilinear. (0, 0) is the texture's bottom left corner, and it repeats beyond 0 and 1."""
    if not np.isfinite(uv).all():
        raise InputError("some of its texture coordinates are missing or not finite")
    u, v = np.where(np.abs(uv - 0.5) > 0.501, uv % 1, uv).T[:2]
    places = [(1 - v) * texture.shape[0] - 0.5, u * texture.shape[1] - 0.5]
    grey: Array = ndimage.map_coordinates(texture, places, order=1, mode="nearest")
    return grey


def _colourless(data: bytes, path: Path, kind: str) -> InputError:
    library = library_name(data) if kind == "obj" else None
    if library is not None and find_beside(path, library) is None:
        return InputError(f"its material file {library!r} is missing")
    return InputError("it has a surface with no colours or texture, so it serves only the `range` channel")


def _without_gaps(picture: Array, covered: Array) -> Array:
    """A hole in the surface takes the nearest colour. The background stays black."""
    gaps = ndimage.binary_fill_holes(covered) & ~covered
    if gaps.any():
        rows, columns = ndimage.distance_transform_edt(~covered, return_distances=False, return_indices=True)
        picture[gaps] = picture[rows[gaps], columns[gaps]]
    return picture
