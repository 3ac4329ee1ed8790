# Any image with Python 3.11 or later and its venv module will do.
ARG BASE=python:3.13-slim

FROM ${BASE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
RUN python3 -m venv /opt/syncer
WORKDIR /src
# The dependencies have a layer of their own, which a change to the code does not rebuild.
COPY requirements.txt .
RUN /opt/syncer/bin/pip install --requirement requirements.txt
COPY . .
RUN /opt/syncer/bin/pip install --no-deps . \
 && /opt/syncer/bin/pip check \
 && /opt/syncer/bin/pip uninstall --yes pip

FROM ${BASE}
COPY --from=build /opt/syncer /opt/syncer
ENV PATH=/opt/syncer/bin:/usr/local/bin:/usr/bin:/bin
# A number, because the kubelet cannot check a name against runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["syncer"]
CMD ["--help"]
