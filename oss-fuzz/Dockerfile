# With build.sh and project.yaml, this is the folder projects/ddlfuzz of google/oss-fuzz.
FROM gcr.io/oss-fuzz-base/base-builder-go
RUN git clone --depth 1 https://github.com/ddlfuzz/ddlfuzz $SRC/ddlfuzz
WORKDIR $SRC/ddlfuzz
COPY build.sh $SRC/
