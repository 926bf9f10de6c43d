/* An entry of `connections`. */
#include "engine/dag/keys/keys.h"

static const Key connection_keys[] = {
    {"url", &a_variable_text, .help = "Where it is; the scheme chooses the driver."},
    {"user", &a_variable_text, .help = "The account, if the URL does not name it."},
    {"password", &a_secret, .help = "The account's password."},
    {"pool", &a_text, .help = "The pool of the tasks that use this connection."},
    {"link", &a_text, .help = "The link whose budget its traffic shares."},
    {"stall_timeout", &a_duration, .help = "How long the server may stay silent."},

    {"key_file", &a_variable_text, .help = "SFTP, Snowflake: the private key."},
    {"passphrase", &a_secret, .help = "The private key's passphrase."},
    {"known_hosts", &a_variable_text, .help = "SFTP: the file of host keys to trust."},
    {"keep_alive", &a_duration, .help = "SFTP: the time between keep-alive messages."},

    {"driver", &a_variable_text, .help = "Oracle: the ODBC driver's name or path."},
    {"private_schema", &a_variable_text,
     .help = "Warehouses: where staging, heads and old versions go."},

    {"endpoint", &a_variable_text, .help = "Cloud services: a URL in place of the service's own."},
    {"ca_file", &a_variable_text, .help = "Cloud services: the certificate authorities to trust."},
    {"proxy", &a_variable_text, .help = "Cloud services: an HTTP proxy's URL."},
    {"chunk_size", &a_size, .help = "Cloud Storage, S3: how much one request uploads."},

    {"credentials_file", &a_variable_text,
     .help = "Google: a service account's or a user's JSON file."},
    {"use_metadata_server", &a_boolean,
     .help = "Google: take the virtual machine's own credentials."},
    {"location", &a_variable_text, .help = "BigQuery: where the dataset is, such as EU."},
    {"staging_dataset", &a_variable_text, .help = "BigQuery: the dataset for staging tables."},
    {"private_dataset", &a_variable_text,
     .help = "BigQuery: the dataset for heads and old versions."},
    {"staging_expiry", &a_duration, .help = "BigQuery: how long a staging table lasts."},

    {"region", &a_variable_text, .help = "S3: the bucket's region."},
    {"access_key_id", &a_variable_text, .help = "S3: in place of AWS_ACCESS_KEY_ID."},
    {"secret_access_key", &a_secret, .help = "S3: in place of AWS_SECRET_ACCESS_KEY."},
    {"session_token", &a_secret, .help = "S3: in place of AWS_SESSION_TOKEN."},

    {"warehouse", &a_variable_text,
     .help = "Snowflake: the virtual warehouse that runs statements."},
    {"role", &a_variable_text, .help = "Snowflake: the role to take."},
    {"stage", &a_variable_text,
     .help = "Snowflake: an external stage whose URL holds the landing store."},
    {0},
};

const Shape connection_block = {.kind = SHAPE_BLOCK, .keys = connection_keys, .shorthand = "url"};
