// An item is a document with its folder as the partition key, its name as the ID and its value in base64.
import type { Container, CosmosClient, CosmosClientOptions, ErrorResponse, RequestOptions } from "@azure/cosmos";
import type { SearchableStore } from "../conditional/catalog.js";
import { inTime } from "../conditional/requests.js";
import { malformedUrl, SETUP_TIMEOUT_MS, ServiceClock, serviceBackend } from "../conditional/service.js";
import { BackendRefusal, type OpenOptions } from "../contract.js";
import { loadSdk } from "../sdk.js";

const URL_FORM = "cosmos://account.documents.azure.com/database/container";
/** A document holds 2 MB of JSON. */
const MAX_VALUE_BYTES = 1.25 * 2 ** 20;
const PARTITION_KEY = "/folder";
/** Named apart from the import, so that the package is not needed to build. */
const IDENTITY_PACKAGE = "@azure/identity";

export const { open, catalog } = serviceBackend(URL_FORM, [], async (url, options) => {
  const [databaseId, containerId, ...rest] = url.path;
  if (!databaseId || !containerId || rest.length > 0) throw malformedUrl(URL_FORM);
  const sdk = await loadSdk("@azure/cosmos@4.9.3", () => import("@azure/cosmos"));
  const client = new sdk.CosmosClient({
    endpoint: `${url.tlsDisabled ? "http" : "https"}://${url.host}`,
    ...(await credentials(url.password || process.env.COSMOS_KEY)),
    // The log waits out throttling itself, within its own time limit.
    connectionPolicy: { retryOptions: { maxRetryAttemptCount: 0 } },
  });
  const container = client.database(databaseId).container(containerId);
  const check = async (): Promise<string> => {
    await checkAccount(client);
    return findContainer(container, options);
  };
  const identity = await inTime(check, SETUP_TIMEOUT_MS).catch((error: ErrorResponse) => {
    client.dispose();
    if (![400, 401, 403, 404].includes(error.code as number)) throw error;
    // The rest of a message about a wrong key quotes the request.
    const reason = error.message.split(/[\r\n]|\. /)[0];
    throw new BackendRefusal(`cannot use the container '${databaseId}/${containerId}': ${error.code} ${reason}`);
  });
  return { ...cosmosStore(container), identity, close: () => client.dispose() };
});

async function credentials(key: string | undefined): Promise<CosmosClientOptions> {
  if (key) return { key };
  const { DefaultAzureCredential } = await loadSdk(
    `${IDENTITY_PACKAGE} (or set COSMOS_KEY)`,
    () => import(IDENTITY_PACKAGE),
  );
  return { aadCredentials: new DefaultAzureCredential() };
}

function cosmosStore(container: Container): Omit<SearchableStore, "close"> {
  const clock = new ServiceClock();
  // Asked for by name, so that reads fail, and do not go stale, if the account is weakened later.
  const strong = { consistencyLevel: "Strong" };
  return {
    maxValueBytes: MAX_VALUE_BYTES,
    nowMs: clock.nowMs,

    async get({ folder, name }, abortSignal) {
      const read = container.item(name, folder).read<{ body: string }>({ ...strong, abortSignal });
      const response = await read.catch(ignoring());
      clock.observe(response?.headers.date as string | undefined);
      const document = response?.resource;
      return document && { value: Buffer.from(document.body, "base64"), version: document._etag };
    },

    async putIf({ folder, name }, value, expected, abortSignal) {
      const document = { id: name, folder, body: Buffer.from(value).toString("base64") };
      const ifMatch = (condition: string): RequestOptions => ({ accessCondition: { type: "IfMatch", condition } });
      const put =
        expected === undefined
          ? container.items.create(document, { abortSignal })
          : container.item(name, folder).replace(document, { ...ifMatch(expected), abortSignal });
      return (await put.catch(ignoring(404, 409, 412))) !== undefined;
    },

    async list({ folder, name }, limit, abortSignal) {
      const query = `SELECT TOP ${limit} c.id FROM c WHERE c.folder = @folder AND c.id > @after ORDER BY c.id`;
      const parameters = [
        { name: "@folder", value: folder },
        { name: "@after", value: name },
      ];
      const options = { ...strong, partitionKey: folder, maxItemCount: limit, abortSignal };
      const page = await container.items
        .query<{ id: string }>({ query, parameters }, options)
        .fetchAll()
        .catch(ignoring());
      return page?.resources.map(({ id }) => id) ?? [];
    },

    async delete({ folder, name }, abortSignal) {
      await container.item(name, folder).delete({ abortSignal }).catch(ignoring(404));
    },

    async foldersWith(name) {
      const query = {
        query: "SELECT c.folder FROM c WHERE c.id = @name",
        parameters: [{ name: "@name", value: name }],
      };
      const search = (abortSignal: AbortSignal) =>
        container.items.query<{ folder: string }>(query, { ...strong, abortSignal }).fetchAll();
      return (await inTime(search, SETUP_TIMEOUT_MS)).resources.map(({ folder }) => folder);
    },
  };
}

/** For `catch`: these statuses give undefined. Other errors pass on how long the service asked us to wait. */
function ignoring(...statuses: number[]): (error: ErrorResponse) => undefined {
  return (error) => {
    if (!statuses.includes(error.code as number)) throw Object.assign(error, { retryAfterMs: error.retryAfterInMs });
  };
}

async function checkAccount(client: CosmosClient): Promise<void> {
  const { resource: account } = await client.getDatabaseAccount();
  if (account?.enableMultipleWritableLocations) {
    throw new BackendRefusal("the Cosmos DB account has several write regions, which can all win a write; give it one");
  }
  if (account?.consistencyPolicy !== "Strong") {
    throw new BackendRefusal(
      `the Cosmos DB account's default consistency is ${account?.consistencyPolicy}, so nodes would miss writes; set it to Strong`,
    );
  }
}

/** Gives the container's resource ID, which a restore changes. */
async function findContainer(container: Container, { create, warn }: Omit<OpenOptions, "cluster">): Promise<string> {
  const { id, database } = container;
  if (create && !(await container.read().catch(ignoring(404)))) {
    const indexingPolicy = { includedPaths: [{ path: "/*" }], excludedPaths: [{ path: "/body/?" }] };
    const creation = database.containers.create({ id, partitionKey: { paths: [PARTITION_KEY] }, indexingPolicy });
    if (await creation.catch(ignoring(409))) warn(`created the container '${id}'`);
  }
  const { resource } = await container.read();
  if (resource?.partitionKey?.paths.join() !== PARTITION_KEY) {
    throw new BackendRefusal(`the container '${id}' must have the partition key ${PARTITION_KEY}`);
  }
  if ((resource.defaultTtl ?? -1) > 0) {
    throw new BackendRefusal(`the container '${id}' expires its items; turn its time to live off`);
  }
  return resource._rid;
}
