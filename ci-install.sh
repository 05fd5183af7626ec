#!/bin/sh
# Usage: sh SOURCE/ci-install.sh PYTHON VENV
# Installs this copy of git-debate for a CI job. Nothing is fetched but the wheels whose hashes requirements.lock holds.
set -eu
source=${0%ci-install.sh}.
python=$1
venv=$2

# -I, because Python would otherwise import a pip.py or a venv.py from the current folder.
pip_install() {
    "$venv/bin/python" -I -m pip install --quiet --disable-pip-version-check "$@"
}
"$python" -I -m venv "$venv"
pip_install --require-hashes --only-binary :all: --requirement "$source/requirements.lock"
pip_install --no-index --no-deps --no-build-isolation "$source"
