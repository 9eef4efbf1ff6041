"""mindspore_peer.py, with only the import changed."""

import mindspore_peer

mindspore_peer.ENGINE = "rowtree.mindspore"

if __name__ == "__main__":
    mindspore_peer.main()
