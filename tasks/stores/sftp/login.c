#include "tasks/stores/sftp/login.h"

#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "tasks/net/base64.h"
#include "tasks/net/jwt.h"

#define OPENSSH_KEY_HEADER "-----BEGIN OPENSSH PRIVATE KEY-----"

typedef struct {
    SftpSession *session;
    const char *methods; /* That the server offers. */
    bool tried_rsa;
    Arena arena;
} Login;

static void login_release(Login *login)
{
    arena_release(&login->arena);
}

static bool is_logged_in(const Login *login)
{
    return libssh2_userauth_authenticated(login->session->ssh);
}

static bool names_rsa(const void *key, size_t size)
{
    return memmem(key, size, "ssh-rsa", strlen("ssh-rsa")) != NULL;
}

static bool is_rsa_key(Arena *arena, const char *text, const char *passphrase)
{
    SCOPED(jwt_key_release) EVP_PKEY *key = NULL;
    const char *mark = strstr(text, OPENSSH_KEY_HEADER);
    Error other_kind;
    size_t size;

    if (!mark)
        return jwt_key_parse(text, passphrase, &key, &other_kind);

    const void *bytes = base64_bytes(arena, mark + strlen(OPENSSH_KEY_HEADER), &size);

    return names_rsa(bytes, size);
}

/* Like try_agent, this fails only for a reason other than the server's refusal. */
static bool try_key_file(Login *login, Error *err)
{
    const SftpAddress *address = login->session->address;
    SCOPED(buffer_release) Buffer contents = {0};

    if (!file_read(address->key_file, MIB, &contents, err)) {
        err->kind = ERROR_CONFIG;
        return error_prefix(err, "key_file");
    }
    if (!strstr(buffer_text(&contents), "PRIVATE KEY-----"))
        return error_set(err, ERROR_CONFIG,
                         "key_file %s is not a private key in OpenSSH or PEM form: name the file "
                         "without .pub, or convert PuTTY's with `puttygen -O private-openssh`",
                         address->key_file);

    int code = libssh2_userauth_publickey_fromfile(login->session->ssh, address->user, NULL,
                                                   address->key_file,
                                                   address->passphrase ? address->passphrase : "");

    if (code == LIBSSH2_ERROR_FILE || code == LIBSSH2_ERROR_KEYFILE_AUTH_FAILED)
        return error_set(err, ERROR_CONFIG, "key_file %s cannot be read: %s", address->key_file,
                         address->passphrase ? "the passphrase is wrong, or the file is damaged"
                                             : "it needs a passphrase, or is damaged");
    login->tried_rsa = is_rsa_key(&login->arena, buffer_text(&contents), address->passphrase);
    return true;
}

static void agent_release(LIBSSH2_AGENT **agent)
{
    libssh2_agent_disconnect(*agent);
    libssh2_agent_free(*agent);
}

static bool try_agent(Login *login, Error *err)
{
    SCOPED(agent_release) LIBSSH2_AGENT *agent = libssh2_agent_init(login->session->ssh);
    struct libssh2_agent_publickey *key = NULL;

    if (libssh2_agent_connect(agent) != 0 || libssh2_agent_list_identities(agent) != 0)
        return error_set(
            err, ERROR_CONFIG,
            "nothing to log in with: set key_file or password, or SSH_AUTH_SOCK for an "
            "agent");
    while (!is_logged_in(login) && libssh2_agent_get_identity(agent, &key, key) == 0) {
        login->tried_rsa = login->tried_rsa || names_rsa(key->blob, key->blob_len);
        libssh2_agent_userauth(agent, login->session->address->user, key);
    }
    return true;
}

static void answer_prompts(const char *name, int name_size, const char *instruction,
                           int instruction_size, int count,
                           const LIBSSH2_USERAUTH_KBDINT_PROMPT *prompts,
                           LIBSSH2_USERAUTH_KBDINT_RESPONSE *responses, void **context)
{
    const SftpSession *session = *context;

    (void)name, (void)name_size, (void)instruction, (void)instruction_size, (void)prompts;
    if (count == 1) {
        responses->text = memory_printf("%s", session->address->password);
        responses->length = (unsigned)strlen(responses->text);
    }
}

static void try_password(Login *login)
{
    const SftpAddress *address = login->session->address;
    LIBSSH2_SESSION *ssh = login->session->ssh;
    bool offers_password = strstr(login->methods, "password") != NULL;
    bool offers_prompts = strstr(login->methods, "keyboard-interactive") != NULL;

    /* A server that wants a key first has offered neither so far, and may now take either. */
    if (offers_password || !offers_prompts)
        libssh2_userauth_password(ssh, address->user, address->password);
    if (!offers_password && !is_logged_in(login))
        libssh2_userauth_keyboard_interactive(ssh, address->user, answer_prompts);
}

static bool explain_refusal(Login *login, Error *err)
{
    SftpSession *session = login->session;
    const SftpAddress *address = session->address;
    const char *tried = address->password ? "the password" : "the agent's keys";

    if (session->has_hung_up || libssh2_session_last_errno(session->ssh) == LIBSSH2_ERROR_TIMEOUT)
        return sftp_session_fail(session, "logging in", err);
    if (address->key_file)
        tried = arena_printf(&login->arena, "the key %s%s", address->key_file,
                             address->password ? " and the password" : "");
    return error_set(err, ERROR_CONFIG, "the server refused %s for user %s (it takes: %s)%s", tried,
                     address->user, login->methods,
                     login->tried_rsa ? sftp_rsa_remark(&login->arena) : "");
}

bool sftp_login(SftpSession *session, Error *err)
{
    const SftpAddress *address = session->address;
    SCOPED(login_release) Login login = {.session = session};

    login.methods = arena_copy(
        &login.arena, libssh2_userauth_list(session->ssh, address->user, strlen(address->user)));
    if (!login.methods)
        return is_logged_in(&login) || sftp_session_fail(session, "logging in", err);
    if (address->key_file && !try_key_file(&login, err))
        return false;
    if (!address->key_file && !address->password && !try_agent(&login, err))
        return false;
    if (address->password && !is_logged_in(&login))
        try_password(&login);
    return is_logged_in(&login) || explain_refusal(&login, err);
}
