// Swagger UI, with the browser's session and with examples that name things on this server.

import { proofHeader } from "./api.js";

const signedIn = Boolean(Object.values(proofHeader())[0]);

/** Unlike `call`, it never leaves the page, which can be read without signing in. */
async function get(url) {
  const response = await fetch(url, { headers: proofHeader() });
  return response.ok ? response.json() : undefined;
}

/** The latest completed experiment, by choice one whose model predicts, with rows that it takes. */
async function anExperiment() {
  const { items = [] } = (signedIn && (await get("/api/v1/experiments?state=completed"))) || {};
  for (const experiment of items.filter((item) => item.family !== "standalone").slice(0, 5)) {
    const rows = await get(`/api/v1/experiments/${experiment.id}/predict/example`);
    if (rows) return { ...experiment, rows };
  }
  return items[0] ?? {};
}

const [spec, { id, dataset, rows }] = await Promise.all([get("/openapi.json"), anExperiment()]);
for (const [path, operations] of Object.entries(spec.paths)) {
  const name = path.includes("/trainers/") ? "mtuda-rls" : (dataset ?? "two-gaussians");
  const predicts = path.endsWith("/predict");
  for (const [method, { parameters = [], requestBody }] of Object.entries(operations)) {
    // What changes a thing gets no example of one, so that a click cannot do harm.
    for (const parameter of parameters.filter((p) => (method === "get" || predicts) && p.in === "path")) {
      parameter.example = { id, name, number: 0 }[parameter.name];
    }
    if (predicts && rows) requestBody.content["application/json"].example = rows;
    // Swagger UI would fill each optional field of an upload with a made-up value.
    const fields = requestBody?.content["multipart/form-data"]?.schema.properties ?? {};
    for (const [key, { description, format }] of Object.entries(fields)) {
      if (!format) fields[key] = { type: "string", description, default: "" };
    }
  }
}

/** The curl line reads the token from the environment, so that it runs and shows no secret. */
const curl = (_, { React, fn }) => ({ request }) => {
  const secret = ["authorization", ...Object.keys(proofHeader()).map((name) => name.toLowerCase())];
  const open = request.update("headers", (all) => all.filter((_, name) => !secret.includes(name.toLowerCase())));
  const [first, ...others] = fn.requestSnippetGenerator_curl_bash(open).split(" \\\n");
  const line = [first, '  -H "Authorization: Bearer $SWEEPD_TOKEN"', ...others].join(" \\\n");
  const make = React.createElement;
  return make("div", { className: "curl-command" }, make("h4", null, "Curl"), make("pre", { className: "curl microlight" }, line));
};

SwaggerUIBundle({
  spec,
  dom_id: "#swagger",
  deepLinking: true,
  tryItOutEnabled: true,
  validatorUrl: null,
  plugins: [() => ({ wrapComponents: { curl } })],
  requestInterceptor(request) {
    Object.assign(request.headers, proofHeader());
    if (request.body instanceof FormData) {
      for (const [key, value] of [...request.body]) if (value === "") request.body.delete(key);
    }
    return request;
  },
});
