// Checks Kubernetes manifests against the API's schema, with no cluster: node check.js FILE...
import { readFileSync } from "node:fs";
import { parseAllDocuments } from "yaml";

// The schema allows fields that it does not know, and a misspelt field is the
// commonest mistake. So the fields that its validator never reads are errors too.
function watched(value, path, unread) {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map((item, i) => watched(item, `${path}[${i}]`, unread));
  const fields = {};
  for (const [key, field] of Object.entries(value)) {
    const inner = watched(field, `${path}.${key}`, unread);
    unread.add(`${path}.${key}`);
    Object.defineProperty(fields, key, { enumerable: true, get: () => (unread.delete(`${path}.${key}`), inner) });
  }
  return fields;
}

async function problems(manifest) {
  const { [manifest.kind]: Model } = await import(`kubernetes-models/${manifest.apiVersion}/${manifest.kind}`);
  const unread = new Set();
  try {
    Model.prototype.validate.call(watched(manifest, "", unread));
  } catch (error) {
    return [error.message];
  }
  return [...unread].map((path) => `unknown field ${path}`);
}

for (const file of process.argv.slice(2)) {
  for (const document of parseAllDocuments(readFileSync(file, "utf8"))) {
    const manifest = document.toJS();
    const found = document.errors.length > 0 ? document.errors.map(String) : await problems(manifest);
    for (const line of found.length > 0 ? found : ["ok"]) console.log(`${file}: ${manifest.kind}: ${line}`);
    if (found.length > 0) process.exitCode = 1;
  }
}
