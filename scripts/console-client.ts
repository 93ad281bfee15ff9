/** Writes the types of the console's client, from the API's OpenAPI document. */
import { writeFileSync } from 'node:fs';
import openapiTypes, { astToString } from 'openapi-typescript';
import { openApiDocument } from '../coordinator/api/openapi.js';
import { ROUTES } from '../coordinator/api/server.js';

// A field with a default may be left out of a request.
const types = await openapiTypes(JSON.stringify(openApiDocument(ROUTES)), { defaultNonNullable: false });
writeFileSync('coordinator/console/api/generated.d.ts', astToString(types));
