//! `domgym mcp`: the skills as the tools of an MCP server on standard input and output.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use domgym_check::error::{Error, Exit, Result};
use domgym_check::interrupt::Interrupts;
use domgym_check::settings::DEFAULT_FILE;
use domgym_check::skills::{Answer, GUIDE, Skill, SkillServer, skill_md};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;

use crate::config::Configuration;
use crate::flags::{AppArgs, TestCopyArg};
use crate::terminal;

#[derive(Debug, clap::Args)]
pub struct McpArgs {
    /// A new or empty folder for evidence and the report [default: a new one in ./domgym-runs]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Serve nothing, and print the skills' manifest as JSON
    #[arg(long, conflicts_with = "skill_md")]
    manifest: bool,
    /// Serve nothing, and print a SKILL.md
    #[arg(long)]
    skill_md: bool,
    #[command(flatten)]
    app: AppArgs,
    #[command(flatten)]
    copy: TestCopyArg,
}

/// Clients give up on a call that is silent for a minute, some sooner.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(3);

struct Server {
    skills: Arc<SkillServer>,
    /// Says which configuration is in force.
    notice: String,
    /// Whether there is none, and no tool's result has said so yet.
    is_notice_due: AtomicBool,
}

pub async fn serve(args: McpArgs) -> Result<Exit> {
    let mut configuration = Configuration::load(args.app.config.file.as_deref())?;
    args.app.apply(&mut configuration.settings);
    configuration.settings.env.test_copy |= args.copy.test_copy;
    let mut interrupts = Interrupts::catch()?;
    let file = configuration.settings.file.clone();
    let skills = Arc::new(crate::skills::skill_server(configuration, args.out)?);
    let serving = async {
        if args.manifest || args.skill_md {
            let text =
                if args.manifest { format!("{:#}\n", skills.manifest()) } else { skill_md(skills.skills()) };
            return terminal::print(&text);
        }
        let failed = |cause: String| Error::could_not_run(format!("the MCP connection failed: {cause}"));
        let notice = notice_about(file.as_deref());
        if file.is_none() {
            terminal::warn(&notice);
        }
        let running = Server { skills: skills.clone(), notice, is_notice_due: file.is_none().into() }
            .serve(rmcp::transport::stdio())
            .await
            .map_err(|error| failed(error.to_string()))?;
        running.waiting().await.map(drop).map_err(|error| failed(error.to_string()))
    };
    let served = interrupts.guard(serving).await.unwrap_or(Ok(()));
    skills.close();
    served.map(|()| Exit::Fine)
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("domgym", env!("CARGO_PKG_VERSION")))
            .with_instructions(format!("{GUIDE}\n\n{}", self.notice))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.skills.skills().iter().map(tool).collect()))
    }

    /// A wrong call is answered in the skills' own shape, which the model can read and act on.
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let call = self.skills.call(&request.name, request.arguments.map(Value::Object).unwrap_or_default());
        let call = async {
            tokio::select! {
                answer = call => answer,
                never = report_progress(&request.name, &context) => match never {},
            }
        };
        let answer = context.ct.run_until_cancelled(call).await;
        let Answer { reply, picture } =
            answer.ok_or(ErrorData::internal_error("the call was cancelled", None))?;
        let mut result = if reply["status"] == "ok" {
            CallToolResult::structured(reply)
        } else {
            CallToolResult::structured_error(reply)
        };
        result
            .content
            .extend(picture.map(|png| ContentBlock::image(BASE64_STANDARD.encode(png), "image/png")));
        // Not every client shows the model the instructions, or the user what is printed.
        if self.is_notice_due.swap(false, Ordering::Relaxed) {
            result.content.push(ContentBlock::text(&self.notice));
        }
        Ok(result.into())
    }
}

/// A client starts the server in a folder of its own choice, which is seldom the project's.
fn notice_about(file: Option<&Path>) -> String {
    let whole = |path: &Path| std::path::absolute(path).unwrap_or(path.to_owned()).display().to_string();
    match file {
        Some(file) => format!("The configuration is {}.", whole(file)),
        None => format!(
            "No configuration was read, since there is no {}: no login, `avoid` list, `read_only`, sources or skills \
             of the project's apply. To use one, add --config and its full path to the server's arguments.",
            whole(DEFAULT_FILE.as_ref())
        ),
    }
}

/// Tells a client that has asked for it how many seconds the call has taken, until this is dropped.
async fn report_progress(skill: &str, context: &RequestContext<RoleServer>) -> std::convert::Infallible {
    let began = Instant::now();
    while let Some(token) = context.meta.get_progress_token() {
        tokio::time::sleep(PROGRESS_INTERVAL).await;
        let progress = ProgressNotificationParam::new(token, began.elapsed().as_secs() as f64);
        if context.peer.notify_progress(progress.with_message(format!("{skill} is running"))).await.is_err() {
            break;
        }
    }
    std::future::pending().await
}

fn tool(skill: &Skill) -> Tool {
    let object = |schema: &Value| Arc::new(schema.as_object().cloned().unwrap_or_default());
    Tool::new(skill.name.clone(), skill.advice(), object(&skill.parameters))
        .with_raw_output_schema(object(&skill.result))
        .with_annotations(ToolAnnotations::new().read_only(skill.only_reads))
}
