// An item has its folder as the partition key and its name as the sort key.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { AttributeValue, DynamoDB, TableDescription } from "@aws-sdk/client-dynamodb";
import { AWS_PARAMETERS, awsConfig, checkAws, ignoring, superviseAws } from "../conditional/aws.js";
import type { SearchableStore } from "../conditional/catalog.js";
import { inTime } from "../conditional/requests.js";
import { malformedUrl, serviceBackend } from "../conditional/service.js";
import type { Key } from "../conditional/store.js";
import { BackendRefusal, type OpenOptions } from "../contract.js";
import { loadSdk } from "../sdk.js";

const URL_FORM = "dynamodb://table?region=eu-west-1";
/** An item holds 400 KiB, with its keys and the names of its attributes. */
const MAX_VALUE_BYTES = 384 * 2 ** 10;
const CREATION_POLL_MS = 500;
const KEY_SCHEMA = [
  { AttributeName: "pk", KeyType: "HASH" },
  { AttributeName: "sk", KeyType: "RANGE" },
] as const;

export const { open, catalog } = serviceBackend(URL_FORM, AWS_PARAMETERS, async (url, options) => {
  if (url.path.length > 0) throw malformedUrl(URL_FORM);
  const config = awsConfig(url);
  const sdk = await loadSdk("@aws-sdk/client-dynamodb", () => import("@aws-sdk/client-dynamodb"));
  const client = new sdk.DynamoDB(config);
  const { nowMs } = superviseAws(client, url);
  const identity = await checkAws(client, `the table '${url.host}'`, async () => {
    const table = await findTable(client, url.host, options);
    checkTable(table);
    // A restore makes a table with a new ID. So does each region of a global table, which is no restore.
    return table.Replicas?.length ? url.host : table.TableId;
  });
  return { ...dynamoDbStore(client, url.host), identity, nowMs };
});

function dynamoDbStore(client: DynamoDB, TableName: string): SearchableStore {
  const keyOf = ({ folder, name }: Key): Record<string, AttributeValue> => ({ pk: { S: folder }, sk: { S: name } });
  return {
    maxValueBytes: MAX_VALUE_BYTES,

    async get(key, abortSignal) {
      const { Item } = await client.getItem({ TableName, Key: keyOf(key), ConsistentRead: true }, { abortSignal });
      return Item && { value: Item.body?.B as Uint8Array, version: Item.etag?.S as string };
    },

    async putIf(key, value, expected, abortSignal) {
      const Item = { ...keyOf(key), body: { B: value }, etag: { S: randomUUID() } };
      const condition =
        expected === undefined
          ? { ConditionExpression: "attribute_not_exists(pk)" }
          : { ConditionExpression: "etag = :etag", ExpressionAttributeValues: { ":etag": { S: expected } } };
      const put = client.putItem({ TableName, Item, ...condition }, { abortSignal });
      return (await put.catch(ignoring("ConditionalCheckFailedException"))) !== undefined;
    },

    async list({ folder, name }, Limit, abortSignal) {
      // A key cannot be compared with the empty string, and every name follows a space.
      const ExpressionAttributeValues = { ":folder": { S: folder }, ":after": { S: name || " " } };
      const query = { KeyConditionExpression: "pk = :folder AND sk > :after", ExpressionAttributeValues };
      const { Items = [] } = await client.query(
        { TableName, ...query, ProjectionExpression: "sk", ConsistentRead: true, Limit },
        { abortSignal },
      );
      return Items.map(({ sk }) => sk?.S as string);
    },

    async delete(key, abortSignal) {
      await client.deleteItem({ TableName, Key: keyOf(key) }, { abortSignal });
    },

    // The filter applies after each page is read, so this reads the whole table, and a page may be empty.
    async foldersWith(name) {
      const filter = { FilterExpression: "sk = :name", ExpressionAttributeValues: { ":name": { S: name } } };
      const folders: string[] = [];
      let ExclusiveStartKey: Record<string, AttributeValue> | undefined;
      do {
        const scan = { TableName, ...filter, ProjectionExpression: "pk", ConsistentRead: true, ExclusiveStartKey };
        const page = await inTime((abortSignal) => client.scan(scan, { abortSignal }));
        folders.push(...(page.Items ?? []).map(({ pk }) => pk?.S as string));
        ExclusiveStartKey = page.LastEvaluatedKey;
      } while (ExclusiveStartKey);
      return folders;
    },

    close: () => client.destroy(),
  };
}

async function findTable(
  client: DynamoDB,
  TableName: string,
  { create, warn }: Omit<OpenOptions, "cluster">,
): Promise<TableDescription> {
  for (;;) {
    const found = await client.describeTable({ TableName }).catch(ignoring("ResourceNotFoundException"));
    if (found?.Table && found.Table.TableStatus !== "CREATING") return found.Table;
    if (!found) {
      if (!create) throw new BackendRefusal(`there is no table '${TableName}'; check --backend and its region`);
      const AttributeDefinitions = KEY_SCHEMA.map(({ AttributeName }) => ({
        AttributeName,
        AttributeType: "S" as const,
      }));
      const created = await client
        .createTable({ TableName, KeySchema: [...KEY_SCHEMA], AttributeDefinitions, BillingMode: "PAY_PER_REQUEST" })
        .catch(ignoring("ResourceInUseException"));
      if (created) warn(`created the table '${TableName}'`);
    }
    await sleep(CREATION_POLL_MS);
  }
}

function checkTable(table: TableDescription): void {
  const { TableName, KeySchema = [], AttributeDefinitions = [], Replicas = [] } = table;
  const keyed = KEY_SCHEMA.every(
    ({ AttributeName, KeyType }) =>
      KeySchema.some((key) => key.AttributeName === AttributeName && key.KeyType === KeyType) &&
      AttributeDefinitions.some((each) => each.AttributeName === AttributeName && each.AttributeType === "S"),
  );
  if (!keyed) {
    throw new BackendRefusal(
      `the table '${TableName}' must have the partition key pk and the sort key sk, both strings`,
    );
  }
  if ((Replicas.length > 0 || table.GlobalTableVersion) && table.MultiRegionConsistency !== "STRONG") {
    throw new BackendRefusal(
      `'${TableName}' is an eventually consistent global table, where two regions can both win a write; ` +
        "use a table in one region, or one with multi-Region strong consistency",
    );
  }
}
