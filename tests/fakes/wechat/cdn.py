"""The CDN, which holds files only as AES-128-ECB ciphertext."""

import hashlib
import re
import secrets
from base64 import b64decode, b64encode
from dataclasses import dataclass
from urllib.parse import urlencode

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from tests.fakes.wechat.state import FILE, IMAGE, ITEM_NAMES, VIDEO, Refusal, State, Violation, require

UPLOAD_TYPES = {IMAGE: 1, VIDEO: 2, FILE: 3}  # an upload numbers them differently from an item
SIZE_FIELDS = {IMAGE: "mid_size", VIDEO: "video_size"}
HEX_KEY = re.compile("[0-9a-f]{32}")


def encrypt(content, key):
    padding = 16 - len(content) % 16
    return Cipher(algorithms.AES(key), modes.ECB()).encryptor().update(content + bytes([padding]) * padding)


def decrypt(ciphertext, key):
    padded = Cipher(algorithms.AES(key), modes.ECB()).decryptor().update(ciphertext)
    require(1 <= padded[-1] <= 16 and padded.endswith(padded[-1:] * padded[-1]), "bad padding")
    return padded[: -padded[-1]]


def new_parameter():
    """Like the real ones, it is spoiled by a client that does not escape it in an address."""
    return secrets.token_urlsafe(12) + "+/&="


@dataclass
class Upload:
    """A file that the bot has announced with `getuploadurl`."""

    announced: dict
    content: bytes | None = None


class Cdn(State):
    """Its addresses are under `/c2c`, and take no token."""

    def __post_init__(self):
        super().__post_init__()
        self.blobs = {}  # download parameter -> ciphertext; a test may spoil or remove one
        self._announced, self._uploaded = {}, {}  # by upload parameter, and by download parameter

    @property
    def cdn_url(self):
        return f"{self.url}/c2c"

    def add_media(self, content, key, *, hex_key=True):
        """The `media` of an item. Its key is base64 of hex digits or of bytes. With no key, it is plain."""
        parameter = new_parameter()
        self.blobs[parameter] = encrypt(content, key) if key else content
        media = {"encrypt_query_param": parameter}
        if key:
            media["aes_key"] = b64encode(key.hex().encode() if hex_key else key).decode()
        if self.full_urls:
            media["full_url"] = f"{self.cdn_url}/download?{urlencode({'encrypted_query_param': parameter})}"
        return media

    def _getuploadurl(self, params):
        require(params["media_type"] in UPLOAD_TYPES.values(), "an unknown media_type")
        require(re.fullmatch("[0-9a-f]+", params["filekey"]), "filekey is not hex")
        require(HEX_KEY.fullmatch(params["aeskey"]), "aeskey is not 32 hex digits")
        require(params["filesize"] == params["rawsize"] // 16 * 16 + 16, "filesize is not the padded size")
        require(params["no_need_thumb"] is True, "a thumbnail was neither given nor declined")
        require(any(said.user == params["to_user_id"] for said in self.said), "an unknown to_user_id")
        self._announced[parameter := new_parameter()] = Upload(params)
        if not self.full_urls:
            return {"upload_param": parameter}
        query = urlencode({"encrypted_query_param": parameter, "filekey": params["filekey"]})
        return {"upload_full_url": f"{self.cdn_url}/upload?{query}"}

    def _upload(self, query, ciphertext):
        """Returns the parameter by which a message names the file."""
        upload = self._announced[query["encrypted_query_param"]]
        announced = upload.announced
        require(query["filekey"] == announced["filekey"], "another filekey than was announced")
        require(len(ciphertext) == announced["filesize"], "another size than was announced")
        upload.content = decrypt(ciphertext, bytes.fromhex(announced["aeskey"]))
        require(len(upload.content) == announced["rawsize"], "another rawsize than was announced")
        require(hashlib.md5(upload.content).hexdigest() == announced["rawfilemd5"], "a wrong rawfilemd5")
        parameter = new_parameter()
        self.blobs[parameter], self._uploaded[parameter] = ciphertext, upload
        return parameter

    def _download(self, query):
        if (blob := self.blobs.get(query["encrypted_query_param"])) is None:
            raise Refusal(404, "no such file", status=404)
        return blob

    def _open_on_the_phone(self, user, item):
        """The name and content of the file in an item of the bot's."""
        kind = item["type"]
        body = item[f"{ITEM_NAMES[kind]}_item"]
        media = body["media"]
        if (upload := self._uploaded.get(media["encrypt_query_param"])) is None:
            raise Violation("encrypt_query_param is not the x-encrypted-param of an upload")
        announced = upload.announced
        require(announced["to_user_id"] == user, "the file was uploaded for another user")
        require(announced["media_type"] == UPLOAD_TYPES[kind], "the file was uploaded as another type")
        require(b64decode(media["aes_key"]) == announced["aeskey"].encode(), "aes_key is not base64 of hex")
        require(media["encrypt_type"] == 1, "encrypt_type is not 1")
        if kind == FILE:
            require(body["file_name"], "no file_name")
            require(body["len"] == str(announced["rawsize"]), "len is not the plain size as a string")
        else:
            require(body[SIZE_FIELDS[kind]] == announced["filesize"], "the size is not the padded one")
        return body.get("file_name", ""), upload.content
