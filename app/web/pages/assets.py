"""The style sheets, the script and the icon. Their addresses hold their hashes, so a browser may keep them."""

from typing import Annotated

from fastapi import HTTPException, Response

from app.api.calls import Call, public
from app.web.rendering import ASSETS
from app.web.routing import router

routes = router("")
MEDIA_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


@routes.get("/static/{name}")
async def asset(_: Annotated[Call, public("It is the same for everybody")], name: str) -> Response:
    if name not in ASSETS:
        raise HTTPException(404)
    headers = {"Cache-Control": "public, max-age=31536000, immutable"}
    return Response(ASSETS[name], 200, headers, MEDIA_TYPES[name.rpartition(".")[2]])
