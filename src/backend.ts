// `raftless/backend`: all that a plug-in needs. docs/plugins.md is the guide.
export type { BackendPlugin } from "./log/backends.js";
export type { Catalog, Finding, Listing } from "./log/catalog.js";
export { conditionalCatalog, type SearchableStore } from "./log/conditional/catalog.js";
export { type ConditionalOptions, openConditionalLog } from "./log/conditional/open.js";
export type { Item, ItemStore, Key } from "./log/conditional/store.js";
export * from "./log/contract.js";
