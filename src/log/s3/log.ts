// An item is the object PREFIX/FOLDER/NAME, and its version is the ETag.
import type { LifecycleRule, S3 } from "@aws-sdk/client-s3";
import { AWS_PARAMETERS, awsConfig, checkAws, ignoring, statusOf, superviseAws } from "../conditional/aws.js";
import type { SearchableStore } from "../conditional/catalog.js";
import { inTime } from "../conditional/requests.js";
import { serviceBackend } from "../conditional/service.js";
import type { Key } from "../conditional/store.js";
import { BackendRefusal, type OpenOptions } from "../contract.js";
import { loadSdk } from "../sdk.js";

const URL_FORM = "s3://bucket/prefix?region=eu-west-1";
/** S3 takes far more, but an entry's item is fetched again whenever its tag is checked. */
const MAX_VALUE_BYTES = 1.25 * 2 ** 20;
const UNREADABLE_CLASSES = ["GLACIER", "DEEP_ARCHIVE"];

export const { open, catalog } = serviceBackend(URL_FORM, AWS_PARAMETERS, async (url, options) => {
  const [bucket, prefix] = [url.host, url.path.map((part) => `${part}/`).join("")];
  if (bucket.endsWith("--x-s3")) {
    throw new BackendRefusal("a directory bucket does not list its keys in order; use a general purpose bucket");
  }
  const config = awsConfig(url);
  const sdk = await loadSdk("@aws-sdk/client-s3", () => import("@aws-sdk/client-s3"));
  const client = new sdk.S3({ ...config, forcePathStyle: config.endpoint !== undefined });
  const { nowMs } = superviseAws(client, url);
  await checkAws(client, `the bucket '${bucket}'`, () => checkBucket(client, bucket, prefix, options.warn));
  return { ...s3Store(client, bucket, prefix), nowMs };
});

function s3Store(client: S3, Bucket: string, prefix: string): SearchableStore {
  const pathOf = ({ folder, name }: Key): string => `${prefix}${folder}/${name}`;
  return {
    maxValueBytes: MAX_VALUE_BYTES,
    identity: `${Bucket}/${prefix}`,

    async get(key, abortSignal) {
      const object = await client.getObject({ Bucket, Key: pathOf(key) }, { abortSignal }).catch(ignoring("NoSuchKey"));
      return object?.Body && { value: await object.Body.transformToByteArray(), version: object.ETag as string };
    },

    async putIf(key, Body, expected, abortSignal) {
      const condition = expected === undefined ? { IfNoneMatch: "*" } : { IfMatch: expected };
      const put = client.putObject({ Bucket, Key: pathOf(key), Body, ...condition }, { abortSignal });
      const failedConditions = ignoring("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey");
      return (await put.catch(failedConditions)) !== undefined;
    },

    async list(after, MaxKeys, abortSignal) {
      const Prefix = pathOf({ ...after, name: "" });
      const query = { Bucket, Prefix, MaxKeys, StartAfter: after.name ? pathOf(after) : undefined };
      for (let ContinuationToken: string | undefined; ; ) {
        const page = await client.listObjectsV2({ ...query, ContinuationToken }, { abortSignal });
        const names = (page.Contents ?? []).map(({ Key = "" }) => Key.slice(Prefix.length));
        ContinuationToken = page.NextContinuationToken;
        if (names.length > 0 || !ContinuationToken) return names;
      }
    },

    async delete(key, abortSignal) {
      await client.deleteObject({ Bucket, Key: pathOf(key) }, { abortSignal });
    },

    async foldersWith() {
      const folders: string[] = [];
      let ContinuationToken: string | undefined;
      do {
        const query = { Bucket, Prefix: prefix, Delimiter: "/", ContinuationToken };
        const page = await inTime((abortSignal) => client.listObjectsV2(query, { abortSignal }));
        folders.push(...(page.CommonPrefixes ?? []).map(({ Prefix = "" }) => Prefix.slice(prefix.length, -1)));
        ContinuationToken = page.NextContinuationToken;
      } while (ContinuationToken);
      return folders;
    },

    close: () => client.destroy(),
  };
}

async function checkBucket(client: S3, Bucket: string, Prefix: string, warn: OpenOptions["warn"]): Promise<void> {
  // Without the right to list, S3 answers 403 for a missing key, and the end of the log cannot be seen.
  await client.listObjectsV2({ Bucket, Prefix, MaxKeys: 1 });
  const lifecycle = await client
    .getBucketLifecycleConfiguration({ Bucket })
    .catch(ignoring("NoSuchLifecycleConfiguration"))
    .catch((error) => {
      if (![403, 405, 501].includes(statusOf(error) ?? 0)) throw error;
      warn("cannot read the bucket's lifecycle rules; make sure that none expires or archives the cluster's objects");
    });
  const rule = lifecycle?.Rules?.find((each) => endangers(each, Prefix));
  if (rule) {
    throw new BackendRefusal(
      `the bucket's lifecycle rule '${rule.ID}' would expire or archive the cluster's data; remove it, or use another prefix`,
    );
  }
}

function endangers({ Status, Filter, Prefix, Expiration, Transitions = [] }: LifecycleRule, prefix: string): boolean {
  const covered = Filter?.Prefix ?? Filter?.And?.Prefix ?? Prefix ?? "";
  const needsTags = Filter?.Tag !== undefined || Boolean(Filter?.And?.Tags?.length);
  const applies = Status === "Enabled" && !needsTags && (prefix.startsWith(covered) || covered.startsWith(prefix));
  const archives = Transitions.some(({ StorageClass = "" }) => UNREADABLE_CLASSES.includes(StorageClass));
  return applies && (archives || Boolean(Expiration?.Days || Expiration?.Date));
}
