// Sound from the browser, as parts of 16-bit samples.
export const NEEDS_HTTPS = "A browser gives a page sound only on localhost or over HTTPS. " +
  "Open this page on the server's own machine, or start the server with --certificate.";
export const INTERRUPTED = "The microphone is interrupted, so nothing is heard. Tap this page to go on.";

// Returns a node that calls `receive` with each part of the sound that is connected to it.
export async function captureNode(context, receive) {
  await context.audioWorklet.addModule("capture.js");
  const node = new AudioWorkletNode(context, "capture", { channelCount: 1, channelCountMode: "explicit", numberOfOutputs: 0 });
  node.port.onmessage = ({ data }) => receive(data);
  return node;
}

// A call or Siri interrupts the sound on iOS, and the page must resume it. That may need a tap.
function keepRunning(context, signal) {
  const resume = () => ["interrupted", "suspended"].includes(context.state) && context.resume().catch(() => {});
  context.addEventListener("statechange", resume, { signal });
  for (const type of ["visibilitychange", "click"]) document.addEventListener(type, resume, { signal });
}

// `lost` is called if the microphone is unplugged.
// The browser's filters for calls are off, so the recogniser gets the voice undistorted.
export async function openMicrophone(context, lost) {
  const stream = await navigator.mediaDevices.getUserMedia({ audio: { echoCancellation: false, noiseSuppression: false } });
  stream.getTracks()[0].onended = lost;
  const released = new AbortController();
  released.signal.onabort = () => stream.getTracks().forEach(track => track.stop());
  keepRunning(context, released.signal);
  return { source: context.createMediaStreamSource(stream), release: () => released.abort() };
}
