// Swagger UI, with the browser's session and with examples that name things on this server.

import { proofHeader } from "./api.js";

const get = async (url) => (await fetch(url, { headers: proofHeader() })).json();

/** A completed experiment, if signed in: by choice one on the data that the examples use. */
async function anExperiment() {
  if (!Object.values(proofHeader())[0]) return undefined;
  const { items = [] } = await get("/api/v1/experiments?state=completed");
  const withData = items.filter((item) => item.dataset);
  return (withData.find((item) => item.dataset === "two-gaussians") ?? withData[0] ?? items[0])?.id;
}

const [spec, id] = await Promise.all([get("/openapi.json"), anExperiment()]);
for (const [path, operations] of Object.entries(spec.paths)) {
  const name = path.includes("/trainers/") ? "mtuda-rls" : "two-gaussians";
  for (const [method, { parameters = [], requestBody }] of Object.entries(operations)) {
    // What changes a thing gets no example of one, so that a click cannot do harm.
    const harmless = method === "get" || path.endsWith("/predict");
    for (const parameter of parameters.filter((p) => harmless && p.in === "path")) {
      parameter.example = { id, name, number: 0 }[parameter.name];
    }
    // Swagger UI would fill each optional field of an upload with a made-up value.
    const fields = requestBody?.content["multipart/form-data"]?.schema.properties ?? {};
    for (const [key, { description, format }] of Object.entries(fields)) {
      if (!format) fields[key] = { type: "string", description, default: "" };
    }
  }
}

SwaggerUIBundle({
  spec,
  dom_id: "#swagger",
  deepLinking: true,
  tryItOutEnabled: true,
  validatorUrl: null,
  requestInterceptor(request) {
    Object.assign(request.headers, proofHeader());
    if (request.body instanceof FormData) {
      for (const [key, value] of [...request.body]) if (value === "") request.body.delete(key);
    }
    return request;
  },
});
