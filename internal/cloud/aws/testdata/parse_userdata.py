"""Reads user data from standard input with parsers that Dovetail does not use.

Usage: parse_userdata.py FAMILY CLUSTER. The email package is what cloud-init reads MIME with.
"""

import email
import re
import subprocess
import sys
import tomllib

import yaml

family, cluster = sys.argv[1:]
text = sys.stdin.read()

if family == "Bottlerocket":
    assert tomllib.loads(text)["settings"]["kubernetes"]["cluster-name"] == cluster
elif family.startswith("Windows"):
    assert re.fullmatch(r"<powershell>\n(?s:(?!</?powershell>).)*\n</powershell>", text)
    assert f"-EKSClusterName '{cluster}'" in text.splitlines()[-2]
else:
    archive = email.message_from_string(text)
    assert archive.is_multipart() and not archive.defects, archive.defects
    for part in archive.get_payload():
        assert not part.defects, part.defects
        kind, body = part.get_content_type(), part.get_payload(decode=True)
        if kind == "text/x-shellscript":
            subprocess.run(["bash", "-n"], input=body, check=True)
        else:
            assert kind in ("application/node.eks.aws", "text/cloud-config"), kind
            assert isinstance(yaml.safe_load(body), dict)
    # The last part is the one that joins.
    if family == "AL2023":
        assert yaml.safe_load(body)["spec"]["cluster"]["name"] == cluster
    else:
        assert f"/etc/eks/bootstrap.sh '{cluster}'".encode() in body
