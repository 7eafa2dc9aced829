#!/bin/bash -eu
exec "$SRC/ddlfuzz/oss-fuzz/build.sh"
