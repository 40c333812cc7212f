//! `domgym mcp`: the skills as the tools of an MCP server on standard input and output.

use std::path::PathBuf;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;

use crate::error::{Error, Exit, Result};
use crate::interrupt::Interrupts;
use crate::settings::Settings;
use crate::skills::{Answer, GUIDE, Skill, Toolbox, skill_md};
use crate::terminal;

/// The doc comments here are the help text.
#[derive(Debug, clap::Args)]
pub struct McpOptions {
    /// A new or empty folder for evidence and the report [default: a new one in ./domgym-runs]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Serve nothing, and print the skills' manifest as JSON
    #[arg(long, conflicts_with = "skill_md")]
    manifest: bool,
    /// Serve nothing, and print a SKILL.md
    #[arg(long)]
    skill_md: bool,
}

struct Server(Arc<Toolbox>);

pub async fn serve(options: McpOptions, settings: Settings, interrupts: &mut Interrupts) -> Result<Exit> {
    let toolbox = Arc::new(Toolbox::start(settings, options.out)?);
    let serving = async {
        if options.manifest || options.skill_md {
            let text = if options.manifest {
                format!("{:#}\n", toolbox.manifest())
            } else {
                skill_md(toolbox.skills())
            };
            return terminal::print(&text);
        }
        let failed = |cause: String| Error::could_not_run(format!("the MCP connection failed: {cause}"));
        let running = Server(toolbox.clone())
            .serve(rmcp::transport::stdio())
            .await
            .map_err(|error| failed(error.to_string()))?;
        running.waiting().await.map(drop).map_err(|error| failed(error.to_string()))
    };
    let served = interrupts.guard(serving).await.unwrap_or(Ok(()));
    toolbox.close();
    served.map(|()| Exit::Fine)
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("domgym", env!("CARGO_PKG_VERSION")))
            .with_instructions(GUIDE)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.0.skills().iter().map(tool).collect()))
    }

    /// A wrong call is answered in the skills' own shape, which the model can read and act on.
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let call = self.0.call(&request.name, request.arguments.map(Value::Object).unwrap_or_default());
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
        Ok(result.into())
    }
}

fn tool(skill: &Skill) -> Tool {
    let object = |schema: &Value| Arc::new(schema.as_object().cloned().unwrap_or_default());
    Tool::new(skill.name.clone(), skill.advice(), object(&skill.parameters))
        .with_raw_output_schema(object(&skill.result))
        .with_annotations(ToolAnnotations::new().read_only(skill.only_reads))
}
