// The detection in hand: its picture, its sound and the marks that it can take.
const audio = byId("audio");
let inHand;
let detectionVolume = 1;

function showPlayer(detection, onMark) {
  byId("player").hidden = !detection;
  if (detection !== inHand) {
    inHand = detection;
    loadSound(detection);
    if (detection) showPicture(detection);
  }
  if (!detection) return;
  [byId("title").textContent, byId("origin").textContent] = detection.isDrawn ? [question(detection), ""] : describe(detection);
  // The second click of a double click would fall on the next clip, which nobody has heard.
  const buttons = choicesOf(detection).map(({ key, mark }) =>
    element("button", { value: mark, ariaPressed: mark === markOf(detection), onclick: ({ detail }) => detail < 2 && onMark(mark) },
      element("kbd", {}, key.toUpperCase()), ` ${mark}`));
  byId("choices").replaceChildren(...(detection.clip ? buttons : []));
}

const question = ({ target }) => (target ? `Can you hear ${target} in this second?` : "Is there a bird in this second?");
const contextS = () => (inHand?.preview && inHand.contextS) || 0;
// What is left unplayed at each end.
const skippedS = () => (byId("context").checked ? 0 : contextS());

function describe(detection) {
  const { label, score, site, recorder, position, file, startS, lengthS, mutedS, zone, species } = detection;
  const span = `${startS.toFixed(1)} to ${(startS + lengthS).toFixed(1)} s`;
  const muted = mutedS ? `${mutedS.toFixed(1)} s muted as speech` : "";
  const named = species.map(({ name, confidence }) => `${name} ${confidence.toFixed(2)}`).join(", ");
  const facts = [...new Set([named, site, recorder, position, file, span, muted])].filter(Boolean);
  return [`${label} ${score.toFixed(2)} · ${timeText(detection)} ${zone}`, facts.join(" · ")];
}

function loadSound(detection) {
  audio.hidden = !detection?.clip;
  byId("unplayable").hidden = true;
  if (audio.hidden) audio.removeAttribute("src");
  else audio.src = soundUrl(detection);
  audio.load();
  byId("faint").hidden = !detection?.isDrawn;
  byId("asked").hidden = byId("context-choice").hidden = !contextS();
  adjustSound();
}

function adjustSound() {
  audio.volume = inHand?.isDrawn ? 10 ** (byId("gain").value / 20) : detectionVolume;
  audio.loop = Boolean(inHand?.isDrawn) && byId("loop").checked;
}

async function showPicture(detection) {
  const show = (url, why, canOpen = false) => {
    if (detection !== inHand) return;
    byId("view").classList.toggle("empty", !url);
    if (url) byId("picture").src = url;
    byId("why").textContent = why;
    byId("open").hidden = !canOpen;
  };
  if (!detection.clip) return show("", "There is no clip to hear or mark.");
  if (detection.preview) return show(pictureUrl(detection), "");
  show("", "");
  const file = await openedFile(detection);
  if (!file) {
    return show("", "To draw this clip, the page needs permission to read its folder. The browser may say “upload”, but nothing leaves this computer.", true);
  }
  try {
    show(await drawClip(file, detection.channel), "");
  } catch {
    show("", "This browser cannot read the clip. Run aru report with more --previews.");
  }
}

function play() {
  // Stepping on cancels a play that has not begun, and a failure has its own event.
  if (inHand?.clip) audio.play().catch(() => {});
}

const togglePlay = () => (audio.paused ? play() : audio.pause());

function followSound() {
  if (skippedS() && !audio.paused && audio.duration) {
    const hasEnded = audio.currentTime > audio.duration - skippedS();
    if (hasEnded && !audio.loop) audio.pause();
    if (hasEnded || audio.currentTime < skippedS()) audio.currentTime = skippedS();
  }
  byId("playhead").style.left = `${(100 * audio.currentTime) / audio.duration || 0}%`;
  if (!audio.paused) requestAnimationFrame(followSound);
}

function startPlayer() {
  audio.onplay = audio.onemptied = followSound;
  audio.onseeked = () => audio.paused && followSound();
  audio.onvolumechange = () => inHand?.isDrawn || (detectionVolume = audio.volume);
  byId("gain").oninput = byId("loop").onchange = adjustSound;
  byId("gain").onpointerup = () => setTimeout(() => byId("list").focus({ preventScroll: true }));
  audio.onerror = () => (byId("unplayable").hidden = false);
  byId("picture").onclick = ({ offsetX, target }) => {
    audio.currentTime = (offsetX / target.clientWidth) * (audio.duration || 0);
    play();
  };
  byId("open").onclick = () => askForFolder(async () => {
    tell((await openedFile(inHand)) ? "" : `That folder does not hold this clip. Choose one above ${clipPath(inHand)}`);
    showPicture(inHand);
  });
}
