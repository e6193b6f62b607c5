ARG NODE_VERSION=24

# This image has a compiler, for where better-sqlite3 cannot download its binary.
FROM node:${NODE_VERSION}-bookworm AS build
# The SDKs that --backend and --dns need, if any: "@aws-sdk/client-s3 @aws-sdk/client-route-53", say.
ARG SDKS=""
WORKDIR /source
COPY package.json package-lock.json tsconfig.json ./
COPY src src
COPY deploy/docker/install deploy/docker/install
RUN deploy/docker/install /app ${SDKS}

FROM node:${NODE_VERSION}-bookworm-slim
COPY --from=build /app /app
RUN ln -s /app/dist/cli/main.js /usr/local/bin/raftless && install -d -o 1000 -g 1000 /data
# A number, so that Kubernetes can tell that it is not root.
USER 1000:1000
WORKDIR /data
VOLUME /data
EXPOSE 2379
ENTRYPOINT ["raftless"]
