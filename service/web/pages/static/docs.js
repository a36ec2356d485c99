const api = document.getElementById("api");
// Without `validatorUrl: null`, Swagger UI sends the document's address to another host.
SwaggerUIBundle({ url: api.dataset.spec, domNode: api, validatorUrl: null, defaultModelsExpandDepth: -1 });
