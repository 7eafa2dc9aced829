FROM gcr.io/oss-fuzz-base/base-builder-go
COPY . $SRC/ddlfuzz
WORKDIR $SRC/ddlfuzz
COPY .clusterfuzzlite/build.sh $SRC/
