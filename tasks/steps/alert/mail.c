#include <ctype.h>
#include <curl/curl.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "base/addresses/mailbox.h"
#include "base/document.h"
#include "base/random.h"
#include "base/text.h"
#include "tasks/steps/alert/methods.h"

/* Well within the 998 bytes that SMTP allows. */
enum { LONGEST_LINE = 900 };

enum { SMTP_FIRST_REFUSAL = 500 };

static void add_headers(Buffer *mail, const Mailbox *mailbox, const char *title)
{
    char date[sizeof(Label)];
    time_t now = time(NULL);
    struct tm utc;
    uint64_t id;

    strftime(date, sizeof date, "%a, %d %b %Y %H:%M:%S +0000", gmtime_r(&now, &utc));
    random_from_kernel(&id, sizeof id);
    buffer_printf(mail, "Date: %s\r\nMessage-ID: <%016" PRIx64 "@nightjar>\r\n", date, id);
    buffer_printf(mail, "From: Nightjar <%s>\r\nTo:", mailbox->sender);
    for (size_t i = 0; i < mailbox->recipient_count; i++)
        buffer_printf(mail, "%s %s", i ? ",\r\n" : "", mailbox->recipients[i]);
    buffer_add_text(mail, "\r\nSubject: ");
    for (size_t i = 0; title[i] && i < LONGEST_LINE; i++)
        buffer_add_char(mail, (char)(isprint((unsigned char)title[i]) ? title[i] : '?'));
    buffer_add_text(mail, "\r\nAuto-Submitted: auto-generated\r\n"
                          "MIME-Version: 1.0\r\n"
                          "Content-Type: text/plain; charset=utf-8\r\n"
                          "Content-Transfer-Encoding: 8bit\r\n\r\n");
}

/* libcurl doubles the dot that begins a line. */
static void add_body(Buffer *mail, const char *text)
{
    while (*text) {
        size_t length = strcspn(text, "\n");

        if (length > LONGEST_LINE) {
            const char *space = memrchr(text, ' ', LONGEST_LINE);

            length =
                space ? (size_t)(space - text) + 1 : text_valid_utf8_length(text, LONGEST_LINE);
        }
        buffer_printf(mail, "%.*s\r\n", (int)length, text);
        text += length + (text[length] == '\n');
    }
}

static size_t give_mail(char *into, size_t item_size, size_t count, void *context)
{
    const char **rest = context;
    size_t size = strnlen(*rest, item_size * count);

    memcpy(into, *rest, size);
    *rest += size;
    return size;
}

/* A password never travels in the clear: without STARTTLS on offer, nothing is sent. */
static void set_server(CURL *curl, const Mailbox *mailbox, const char *ca_file)
{
    bool needs_tls = mailbox->user || mailbox->wants_starttls || ca_file;

    curl_easy_setopt(curl, CURLOPT_URL, mailbox->server);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, 2L * ALERT_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_USE_SSL, (long)(needs_tls ? CURLUSESSL_ALL : CURLUSESSL_NONE));
    curl_easy_setopt(curl, CURLOPT_USERNAME, mailbox->user);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, mailbox->password);
    if (ca_file)
        curl_easy_setopt(curl, CURLOPT_CAINFO, ca_file);
}

static bool report_failure(CURL *curl, CURLcode code, const char *detail, Error *err)
{
    const char *cause = *detail ? detail : curl_easy_strerror(code);
    long reply = 0;

    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply);
    if (code == CURLE_USE_SSL_FAILED)
        return error_set(
            err, ERROR_CONFIG,
            "the mail server offers no STARTTLS, so nothing was sent; use smtps://, or "
            "a relay that needs no password");
    if (code == CURLE_PEER_FAILED_VERIFICATION)
        return error_set(err, ERROR_CONFIG,
                         "mail: %s; for a private certificate authority, set ca_file", cause);
    return error_set(err, reply >= SMTP_FIRST_REFUSAL ? ERROR_CONFIG : ERROR_TRANSIENT, "mail: %s",
                     cause);
}

/* 45x and 55x are what a server says of a mailbox. One that may yet take the mail counts most. */
static size_t read_reply(char *line, size_t item_size, size_t count, void *context)
{
    Error *refusal = context;
    size_t size = item_size * count;
    const char *end = memchr(line, '\r', size);

    if (end && (text_starts_with(line, "45") ||
                (text_starts_with(line, "55") && refusal->message[0] != '4')))
        error_set(refusal, ERROR_TRANSIENT, "%.*s", (int)(end - line), line);
    return size;
}

/* Trying again would only repeat the mail to the others, unless the refusal was for now. */
static bool report_refusal(Job *job, const Error *refusal, Error *err)
{
    if (refusal->message[0] == '4')
        return error_set(err, ERROR_TRANSIENT, "mail: a recipient was deferred: %s",
                         refusal->message);
    if (refusal->message[0])
        job_warn(job, "a recipient was refused, and the others have the mail: %s",
                 refusal->message);
    return true;
}

static bool send_mail(Job *job, const Mailbox *mailbox, const char *ca_file, const char *mail,
                      Error *err)
{
    CURL *curl = curl_easy_init();
    struct curl_slist *recipients = NULL;
    char detail[CURL_ERROR_SIZE] = "";
    Error refusal = {0};

    for (size_t i = 0; i < mailbox->recipient_count; i++)
        recipients = curl_slist_append(recipients, mailbox->recipients[i]);
    set_server(curl, mailbox, ca_file);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail);
    curl_easy_setopt(curl, CURLOPT_MAIL_FROM, mailbox->sender);
    curl_easy_setopt(curl, CURLOPT_MAIL_RCPT, recipients);
    curl_easy_setopt(curl, CURLOPT_MAIL_RCPT_ALLLOWFAILS, 1L);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, read_reply);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, &refusal);
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, give_mail);
    curl_easy_setopt(curl, CURLOPT_READDATA, &mail);

    CURLcode code = curl_easy_perform(curl);
    bool is_sent = code == CURLE_OK ? report_refusal(job, &refusal, err)
                                    : report_failure(curl, code, detail, err);

    curl_easy_cleanup(curl);
    curl_slist_free_all(recipients);
    return is_sent;
}

bool alert_by_mail(Job *job, const json_t *destination, const char *url, const json_t *message,
                   Error *err)
{
    SCOPED(buffer_release) Buffer mail = {0};
    Mailbox mailbox;

    if (!mailbox_parse(&job->arena, url, &mailbox, err))
        return false;
    add_headers(&mail, &mailbox, document_text(message, "title", ""));
    add_body(&mail, document_text(message, "text", ""));
    return send_mail(job, &mailbox, document_text(destination, "ca_file", NULL), buffer_text(&mail),
                     err);
}
