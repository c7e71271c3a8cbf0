// What the audience's page says, in the listener's language. Other languages get English.
const LABELS = {
  en: {
    language: "Language", listen: "Listen", settings: "Settings", size: "Text size", contrast: "Contrast",
    auto: "Automatic", light: "Black on white", dark: "White on black", yellow: "Yellow on black",
    transcript: "Download the transcript", text: "Text", subtitles: "Subtitles", close: "Close",
    captions: "Captions", live: "Back to live", spoken: "spoken", gap: "Break", talk: "Talk", original: "Show the original too",
    waiting: "Waiting for the speaker.", paused: "The talk is paused.", ended: "The talk has ended.",
    failing: "This language is interrupted. The others go on.", lost: "No connection. Trying again…",
    noVoice: "This device has no voice for this language.",
    sleeps: "This page cannot keep your screen awake. Your phone's display settings can.",
    machine: "These captions are made by a machine, and may be wrong.",
  },
  de: {
    language: "Sprache", listen: "Anhören", settings: "Einstellungen", size: "Schriftgröße", contrast: "Kontrast",
    auto: "Automatisch", light: "Schwarz auf Weiß", dark: "Weiß auf Schwarz", yellow: "Gelb auf Schwarz",
    transcript: "Mitschrift herunterladen", text: "Text", subtitles: "Untertitel", close: "Schließen",
    captions: "Untertitel", live: "Zurück zu live", spoken: "Original", gap: "Unterbrechung", talk: "Vortrag", original: "Auch das Original zeigen",
    waiting: "Warten auf den Vortrag.", paused: "Der Vortrag ist pausiert.", ended: "Der Vortrag ist zu Ende.",
    failing: "Diese Sprache ist gestört. Die anderen laufen weiter.", lost: "Keine Verbindung. Neuer Versuch …",
    noVoice: "Dieses Gerät hat keine Stimme für diese Sprache.",
    sleeps: "Diese Seite kann den Bildschirm nicht eingeschaltet lassen. Das geht in den Einstellungen des Geräts.",
    machine: "Diese Untertitel werden maschinell erstellt und können Fehler enthalten.",
  },
  fr: {
    language: "Langue", listen: "Écouter", settings: "Réglages", size: "Taille du texte", contrast: "Contraste",
    auto: "Automatique", light: "Noir sur blanc", dark: "Blanc sur noir", yellow: "Jaune sur noir",
    transcript: "Télécharger la transcription", text: "Texte", subtitles: "Sous-titres", close: "Fermer",
    captions: "Sous-titres", live: "Revenir au direct", spoken: "original", gap: "Interruption", talk: "Intervention", original: "Afficher aussi l’original",
    waiting: "En attente de l’intervention.", paused: "L’intervention est en pause.", ended: "L’intervention est terminée.",
    failing: "Cette langue est interrompue. Les autres continuent.", lost: "Pas de connexion. Nouvel essai…",
    noVoice: "Cet appareil n’a pas de voix pour cette langue.",
    sleeps: "Cette page ne peut pas garder l’écran allumé. Utilisez les réglages de l’appareil.",
    machine: "Ces sous-titres sont automatiques et peuvent contenir des erreurs.",
  },
  es: {
    language: "Idioma", listen: "Escuchar", settings: "Ajustes", size: "Tamaño del texto", contrast: "Contraste",
    auto: "Automático", light: "Negro sobre blanco", dark: "Blanco sobre negro", yellow: "Amarillo sobre negro",
    transcript: "Descargar la transcripción", text: "Texto", subtitles: "Subtítulos", close: "Cerrar",
    captions: "Subtítulos", live: "Volver al directo", spoken: "original", gap: "Interrupción", talk: "Charla", original: "Mostrar también el original",
    waiting: "Esperando la charla.", paused: "La charla está en pausa.", ended: "La charla ha terminado.",
    failing: "Este idioma está interrumpido. Los demás continúan.", lost: "Sin conexión. Reintentando…",
    noVoice: "Este dispositivo no tiene una voz para este idioma.",
    sleeps: "Esta página no puede mantener la pantalla encendida. Use los ajustes del dispositivo.",
    machine: "Estos subtítulos son automáticos y pueden contener errores.",
  },
  ja: {
    language: "言語", listen: "読み上げ", settings: "設定", size: "文字の大きさ", contrast: "配色",
    auto: "自動", light: "白地に黒", dark: "黒地に白", yellow: "黒地に黄",
    transcript: "全文をダウンロード", text: "テキスト", subtitles: "字幕", close: "閉じる",
    captions: "字幕", live: "最新に戻る", spoken: "原文", gap: "中断", talk: "講演", original: "原文も表示",
    waiting: "開始を待っています。", paused: "一時停止中です。", ended: "終了しました。",
    failing: "この言語は中断しています。他の言語は続いています。", lost: "接続がありません。再接続しています…",
    noVoice: "この端末にはこの言語の音声がありません。",
    sleeps: "このページでは画面の消灯を防げません。端末の設定で変更できます。",
    machine: "この字幕は自動生成のため、誤りを含むことがあります。",
  },
};

export function labelsFor(language) {
  const code = language.toLowerCase().split(/[-_]/)[0];
  return Object.hasOwn(LABELS, code) ? { lang: code, ...LABELS[code] } : { lang: "en", ...LABELS.en };
}
