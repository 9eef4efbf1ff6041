"""Stand-ins for a web server, the hub, GCS and HDFS. Each serves a local folder, `root`."""

import email.utils
import errno
import hashlib
import http.server
import json
import re
import socket
import threading
import urllib.parse
from datetime import datetime, timedelta, timezone

import fsspec
import pyarrow.fs


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path, self.headers["Range"]))
        self.server.logins.add(self.headers["Authorization"])
        if fault := self.server.fault(self.command, urllib.parse.unquote(self.path)):
            status, body, headers = fault if isinstance(fault, tuple) else (fault, b"", {})
        else:
            status, body, headers = self.server.answer(self)
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.server.sent.append(len(body))
            self.wfile.write(body)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = serve

    def log_message(self, *args):
        pass


class _Server(http.server.ThreadingHTTPServer):
    """On the loopback address. `fault(method, target)` may return a status, or a whole answer."""

    request_queue_size = 128
    outage = 503

    def __init__(self, root):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.root, self.requests, self.fault = root, [], lambda method, target: None
        self.sent, self.logins = [], set()  # The size of each body, and each Authorization.
        self.address = f"127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def handle_error(self, *args):
        """A client may hang up within an answer."""


def keep_to_loopback(monkeypatch, home):
    """No request can go to another host, or carry this machine's own token. Scripts inherit it."""
    from huggingface_hub import constants

    def guard(function, address_of):
        def guarded(*args, **options):
            assert address_of(*args) == "127.0.0.1"
            return function(*args, **options)

        return guarded

    monkeypatch.setattr(socket, "getaddrinfo", guard(socket.getaddrinfo, lambda host, *_: host))
    monkeypatch.setattr(socket.socket, "connect", guard(socket.socket.connect, lambda _, at: at[0]))
    for name in ("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH", "WORLD_SIZE"):
        monkeypatch.delenv(name, raising=False)
    settings = {"HF_HOME": home, "HF_HUB_DISABLE_TELEMETRY": 1, "HF_HUB_OFFLINE": 1}
    for name, value in (settings | {"no_proxy": "*", "NO_PROXY": "*"}).items():
        monkeypatch.setenv(name, str(value))
    for name, value in (settings | {"HF_TOKEN_PATH": f"{home}/token"}).items():
        monkeypatch.setattr(constants, name, value)


def _part_of(data, wanted):
    if not (span := re.fullmatch(r"bytes=(\d+)-(\d*)", wanted or "")):
        return 200, data, {}
    first, last = int(span[1]), min(int(span[2] or len(data)), len(data) - 1)
    return 206, data[first : last + 1], {"Content-Range": f"bytes {first}-{last}/{len(data)}"}


class Web(_Server):
    """As Apache serves a folder: by a page of links, some of which are no files."""

    has_ranges = has_index = tells_sizes = tells_versions = True

    def __init__(self, root):
        super().__init__(root)
        self.base = f"http://{self.address}"
        self.filesystem = fsspec.filesystem("http", skip_instance_cache=True)

    def answer(self, request):
        target, mark, query = request.path.partition("?")
        path = self.root / urllib.parse.unquote(target).lstrip("/")
        if path.is_file():
            wanted = request.headers["Range"] if self.has_ranges else None
            status, body, headers = _part_of(path.read_bytes(), wanted)
            headers["Last-Modified"] = email.utils.formatdate(path.stat().st_mtime, usegmt=True)
            headers["ETag"] = f'"{path.stat().st_mtime_ns}"'
            if not self.tells_versions:
                headers |= {"Last-Modified": None, "ETag": None}
            if not self.tells_sizes:
                headers |= {"Content-Length": None, "Connection": "close"}
            return status, body, {"Content-Type": "application/octet-stream", **headers}
        if not (path.is_dir() and self.has_index):
            return 404, b"", {}
        if not target.endswith("/"):
            return 301, b"", {"Location": f"{target}/{mark}{query}"}
        links = [urllib.parse.quote(at.name) + "/" * at.is_dir() for at in path.iterdir()]
        page = "".join(f'<a href="{link}">x</a>' for link in ["?C=N;O=D", "../", "./", *links])
        return 200, page.encode(), {"Content-Type": "text/html"}


class Hub(_Server):
    """The dataset `ann/data`. As the hub does, it lists by pages, and redirects each download."""

    base = "hf://datasets/ann/data"
    token = None  # If it has one, the dataset is private.
    modified = "2020-01-01T00:00:00.000Z"

    def __init__(self, root):
        super().__init__(root)
        self._revisions, self._blobs, self.downloads = {}, {}, Web(root)
        self.downloads.answer = lambda request: _part_of(
            self._blobs[request.path[1:41]], request.headers["Range"]
        )

    def __exit__(self, *error):
        self.downloads.__exit__()
        super().__exit__()

    def stand_in(self, monkeypatch):
        """Call `keep_to_loopback` first."""
        from huggingface_hub import constants

        endpoint = f"http://{self.address}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)
        monkeypatch.setenv("HF_ENDPOINT", endpoint)
        monkeypatch.delenv("HF_HUB_OFFLINE")
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)

    def commit(self, branch="main"):
        """Moves the branch to what `root` holds now, and returns the commit."""
        files = {}
        for name in files_under(self.root):
            data = (self.root / name).read_bytes()
            files[name] = hashlib.sha1(data).hexdigest()
            self._blobs[files[name]] = data
        sha = hashlib.sha1(repr(files).encode()).hexdigest()
        self._revisions[branch] = self._revisions[sha] = sha, files
        return sha

    def answer(self, request):
        url = urllib.parse.urlsplit(request.path)
        route = re.fullmatch(r"(?:/api)?/datasets/ann/data/([\w-]+)/([^/]+)/?(.*)", url.path)
        if not route or request.headers["Authorization"] != (self.token and f"Bearer {self.token}"):
            return 401, b"", {"X-Error-Code": "RepoNotFound"}
        action, revision, path = map(urllib.parse.unquote, route.groups())
        if revision not in self._revisions:
            return 404, b"", {"X-Error-Code": "RevisionNotFound"}
        sha, files = self._revisions[revision]
        entries = self._entries(files)
        if action == "revision":
            return _json({"id": "ann/data", "sha": sha, "lastModified": self.modified})
        if action == "paths-info":
            asked = urllib.parse.parse_qs(request.body.decode())["paths"]
            return _json([entries[name] for name in asked if name in entries])
        if path and (path not in entries or (path in files) != (action == "resolve")):
            return 404, b"", {"X-Error-Code": "EntryNotFound"}
        if action == "resolve":
            return 302, b"", {"Location": f"{self.downloads.base}/{files[path]}?Policy=s3cr3t"}
        query = dict(urllib.parse.parse_qsl(url.query.lower()))
        inside = re.escape(path and f"{path}/") + (
            ".+" if query["recursive"] == "true" else "[^/]+"
        )
        listed = [entry for name, entry in entries.items() if re.fullmatch(inside, name)]
        end = int(query.get("cursor", 0)) + 5
        status, body, headers = _json(listed[end - 5 : end])
        if listed[end:]:
            more = urllib.parse.urlencode(query | {"cursor": end})
            headers["Link"] = f'<http://{self.address}{url.path}?{more}>; rel="next"'
        return status, body, headers

    def _entries(self, files):
        entries = {}
        for name, blob in files.items():
            for folder in (name[: slash.start()] for slash in re.finditer("/", name)):
                entries[folder] = {"type": "directory", "path": folder, "oid": "0" * 40}
            size = len(self._blobs[blob])
            entries[name] = {"type": "file", "path": name, "oid": blob, "size": size}
        return entries


class Gcs(_Server):
    """The JSON API, for the bucket `bucket`. As in GCS, an empty folder does not exist."""

    base = "bucket"
    outage = 409  # After a 503, Google's client would pause for a second.
    unpacks = None  # A function of an object's bytes, as for Content-Encoding: gzip.

    def __init__(self, root):
        super().__init__(root)
        self._uploads = {}
        self.options = f"?endpoint_override={self.address}&scheme=http"
        self.filesystem = pyarrow.fs.GcsFileSystem(
            anonymous=True,
            scheme="http",
            endpoint_override=self.address,
            default_bucket_location="US",
            retry_time_limit=timedelta(seconds=3),
        )

    def downloads(self):
        """The Range of each."""
        return [wanted for _, target, wanted in self.requests if "alt=media" in target]

    def answer(self, request):
        url = urllib.parse.urlsplit(request.path)
        query = dict(urllib.parse.parse_qsl(url.query))
        if url.path.startswith("/upload/"):
            name = query.get("name") or json.loads(request.body)["name"]
            self._uploads[session := f"/session/{len(self._uploads)}"] = name, bytearray()
            return 200, b"{}", {"Location": f"http://{self.address}{session}"}
        if url.path in self._uploads:
            name, data = self._uploads[url.path]
            data += request.body
            if request.headers["Content-Range"].endswith("*"):
                return 308, b"", {"Range": f"bytes=0-{len(data) - 1}" if data else None}
            return _json(self._put(name, data))
        name, *rest = map(urllib.parse.unquote, url.path.partition("/o")[2][1:].split("/"))
        if not name:
            return _json(self._list(query.get("prefix", ""), "delimiter" in query))
        if not (path := self.root / name).is_file():
            return _json({"error": {"code": 404, "message": "No such object"}}, 404)
        if request.command == "DELETE":
            path.unlink()
            return 204, b"", {}
        if rest:  # rewriteTo/b/BUCKET/o/NAME
            return _json({"done": True, "resource": self._put(rest[-1], path.read_bytes())})
        if query.get("alt") != "media":
            return _json(self._describe(name))
        if self.unpacks:
            return 200, self.unpacks(path.read_bytes()), {}
        return _part_of(path.read_bytes(), request.headers["Range"])

    def _put(self, name, data):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(data)
        return self._describe(name)

    def _describe(self, name):
        facts = (self.root / name).stat()
        made = datetime.fromtimestamp(facts.st_mtime, timezone.utc).isoformat(
            timespec="milliseconds"
        )
        described = {"bucket": self.base, "name": name, "size": str(facts.st_size)}
        described |= {"generation": str(facts.st_mtime_ns), "timeCreated": made}
        return described | ({"contentEncoding": "gzip"} if self.unpacks else {})

    def _list(self, prefix, is_shallow):
        items, prefixes = [], set()
        for name in files_under(self.root):
            first, slash, _ = name.removeprefix(prefix).partition("/")
            if name.startswith(prefix) and is_shallow and slash:
                prefixes.add(prefix + first + slash)
            elif name.startswith(prefix):
                items.append(self._describe(name))
        return {"items": items, "prefixes": sorted(prefixes)}


def _json(value, status=200):
    return status, json.dumps(value).encode(), {"Content-Type": "application/json"}


def files_under(root):
    return sorted(str(path.relative_to(root)) for path in root.rglob("*") if path.is_file())


class Hdfs(pyarrow.fs.FileSystemHandler):
    """It fails as pyarrow's HadoopFileSystem does, when `fault(method, path)` is true.

    A failed look says "not found", and so does a failed listing that allows it. To remove or move
    a missing file is an error without ENOENT.
    """

    base = "user"
    outage = True

    def __init__(self, root):
        self.root, self.fault = root, lambda method, path: None
        self._local = pyarrow.fs.LocalFileSystem()

    @property
    def filesystem(self):
        return pyarrow.fs.PyFileSystem(self)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        pass

    def _reach(self, method, path, must_exist=False):
        local = self.root / path.removeprefix(self.base).lstrip("/")
        if self.fault(method, path) or (must_exist and not local.exists()):
            raise OSError(errno.EIO, f"HDFS {method} failed")
        return str(local)

    def _describe(self, path, info):
        return pyarrow.fs.FileInfo(path, info.type, mtime_ns=info.mtime_ns, size=info.size)

    def get_file_info(self, paths):
        try:
            return [
                self._describe(at, self._local.get_file_info(self._reach("GET", at)))
                for at in paths
            ]
        except OSError:
            return [pyarrow.fs.FileInfo(at, pyarrow.fs.FileType.NotFound) for at in paths]

    def get_file_info_selector(self, selector):
        try:
            folder = self._reach("GET", selector.base_dir)
            if self._local.get_file_info(folder).is_file:
                raise OSError("GetFileInfo expects base_dir of selector to be a directory")
            infos = self._local.get_file_info(pyarrow.fs.FileSelector(folder))
        except OSError:
            if selector.allow_not_found:
                return []
            raise
        found = [self._describe(f"{selector.base_dir}/{at.base_name}", at) for at in infos]
        for inner in [at.path for at in found if selector.recursive and not at.is_file]:
            deeper = pyarrow.fs.FileSelector(inner, selector.allow_not_found, recursive=True)
            found += self.get_file_info_selector(deeper)
        return found

    def create_dir(self, path, recursive):
        self._local.create_dir(self._reach("PUT", path))

    def delete_dir(self, path):
        self._local.delete_dir(self._reach("DELETE", path))

    def delete_file(self, path):
        self._local.delete_file(self._reach("DELETE", path, must_exist=True))

    def move(self, path, to):
        self._local.move(self._reach("POST", path, must_exist=True), self._reach("POST", to))

    def open_input_file(self, path):
        return self._local.open_input_file(self._reach("GET", path))

    def open_output_stream(self, path, metadata):
        return self._local.open_output_stream(self._reach("PUT", path), None)

    def get_type_name(self):
        return "hdfs"

    def normalize_path(self, path):
        return path

    open_input_stream = open_append_stream = copy_file = None
    delete_dir_contents = delete_root_dir_contents = None
