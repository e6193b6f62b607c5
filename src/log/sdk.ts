import { BackendRefusal } from "./contract.js";

/** SDKs are large, so they are installed only by those who use them. */
export async function loadSdk<Sdk>(name: string, load: () => Promise<Sdk>): Promise<Sdk> {
  try {
    return await load();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ERR_MODULE_NOT_FOUND") throw error;
    throw new BackendRefusal(`this service needs a package that is not installed; run: npm install ${name}`);
  }
}
