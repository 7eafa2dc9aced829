homepage: https://github.com/ddlfuzz/ddlfuzz
main_repo: https://github.com/ddlfuzz/ddlfuzz
language: go
# OSS-Fuzz also needs primary_contact: the address of the maintainer who submits the project.
fuzzing_engines:
  - libfuzzer
sanitizers:
  - address
