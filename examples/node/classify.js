// Classify a picture with a model from `sparring export --standalone`: node classify.js MODEL.onnx PICTURE.png
// In a browser, `context.getImageData(...)` gives the same `data`, `width` and `height`.
import { readFileSync } from "node:fs";
import * as ort from "onnxruntime-web";
import { PNG } from "pngjs";

const [modelFile, pictureFile] = process.argv.slice(2);
const session = await ort.InferenceSession.create(readFileSync(modelFile));
const { data, width, height } = PNG.sync.read(readFileSync(pictureFile));
const answer = await session.run({ pixels: new ort.Tensor("uint8", data, [1, height, width, 4]) });

const unknown = Boolean(answer.unknown?.data[0]);
console.log(JSON.stringify({ class: answer.class.data[0], confidence: answer.confidence.data[0], unknown }));
